class Error(RuntimeError):
    """Base of the package's exceptions. The message names the cause and the remedy."""


class InputError(Error, ValueError):
    """The request cannot work as given: change a file, an array or an option."""


class DevicesBusy(Error):
    """The GPUs have too little free memory at the moment. The same request can succeed later."""


class DeviceError(Error):
    """A device failed. After an illegal memory access, only a new process can use CUDA again."""


class Cancelled(Error):
    """`on_progress` returned False."""
