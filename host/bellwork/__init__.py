"""Learn curves, surfaces and dynamical systems on an FPGA core.

`__init__.pyi` lists the API. Each name is imported when it is first used, as in SciPy, so that the
command line starts quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
