"""The subcommands.

A module's docstring is its help, `configure(parser)` adds its options, and `run(args)` returns an
`Answer`. All are imported for `bellwork --help`, so they reach the library as attributes of
`bellwork`, which imports each on its first use.
"""

from . import (
    build,
    diffuse,
    doctor,
    export,
    fit,
    identify,
    inspect,
    papers,
    predict,
    selftest,
    serve,
    solve,
    study,
    track,
)

COMMANDS = {
    "build": build,
    "diffuse": diffuse,
    "doctor": doctor,
    "export": export,
    "fit": fit,
    "identify": identify,
    "inspect": inspect,
    "papers": papers,
    "predict": predict,
    "selftest": selftest,
    "serve": serve,
    "solve": solve,
    "study": study,
    "track": track,
}
