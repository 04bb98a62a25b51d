class Error(RuntimeError):
    """Base of the package's exceptions. The message names the cause and the remedy."""


class InputError(Error, ValueError):
    """The request cannot work as given: change a file, an array or an option."""


class DevicesBusy(Error):
    """The GPUs are too full just now. The same request can succeed later."""


class DeviceError(Error):
    """A device failed. After an illegal address only a new process can use CUDA again."""


class Cancelled(Error):
    """`on_progress` returned False."""
