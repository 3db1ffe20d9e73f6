"""Where a worker starts under an interpreter that is not Talkbooth's. It is run as a file.

Its arguments are the folders of the `talkbooth` namespace. Nothing that is installed beside them comes into view.
"""

import sys

if __name__ == "__main__":
    # Python puts this file's folder first, where Talkbooth's modules would shadow the user's.
    del sys.path[0]
    import importlib
    import types

    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit("This is Python " + sys.version.split()[0] + ", and a system needs 3.10 or later.")
    sys.modules["talkbooth"] = types.ModuleType("talkbooth")
    sys.modules["talkbooth"].__path__ = sys.argv[1:]
    del sys.argv[1:]
    # Talkbooth's folder may be an installed app, whose files are checked.
    writes, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        importlib.import_module("talkbooth.inference.workers.conversation_host")
    except ModuleNotFoundError as error:
        sys.exit(sys.executable + " needs NumPy to run a system. " + str(error))
    serve = importlib.import_module("talkbooth.inference.workers.serve")
    sys.dont_write_bytecode = writes
    serve.main()
