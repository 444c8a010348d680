"""What bad input raises. Each message is one line that names the file or value and the cause."""


class FamiliarDepthError(Exception):
    """Base of the errors that a user can cause and mend."""


class TemplateError(FamiliarDepthError):
    """A template folder cannot be read or written."""


class ModelError(FamiliarDepthError):
    """A model file cannot be read or written."""


class MediaError(FamiliarDepthError):
    """An image, video, bag or table cannot be read or written."""


class CameraError(FamiliarDepthError):
    """A calibration is unreadable, or belongs to another image."""


class SettingError(FamiliarDepthError):
    """A setting is outside its range."""


class TransformError(FamiliarDepthError):
    """TF or a trajectory does not give a frame's pose at some time."""


class LateTransformError(TransformError):
    """The pose is for a time that TF has not reached yet, so waiting may help."""


class MapError(FamiliarDepthError):
    """A map file cannot be read or written, or does not go with the model."""
