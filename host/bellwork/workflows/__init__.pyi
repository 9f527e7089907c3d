from . import doctor as doctor
from . import identify as identify
from . import predict as predict
from . import serve as serve
from . import session as session
from . import study as study
from . import track as track
