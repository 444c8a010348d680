"""The nodes' own parameters. Those of the algorithms are in `familiar_depth_ros.settings`."""

from dataclasses import dataclass

from ..settings import Settings, setting


@dataclass(frozen=True)
class LifecycleSettings(Settings):
    """Parameters of every node."""

    autostart: bool = setting(True, "Configure and activate at start, without a lifecycle call.")


@dataclass(frozen=True)
class ModelSettings(Settings):
    """Parameters of the nodes that read or write the model."""

    model: str = setting("~/.ros/familiar_depth/model.npz", "The model file.")


@dataclass(frozen=True)
class CameraSettings(Settings):
    """Parameters of the nodes that subscribe to a camera."""

    image_transport: str = setting(
        "raw",
        "`compressed` subscribes to `<image>/compressed`. "
        "An `image` that is remapped to a compressed topic needs no setting.",
        choices=("raw", "compressed"),
    )
    image_kind: str = setting(
        "auto",
        "`raw` images use the calibration's K and D, `rectified` ones its P. "
        "`auto` takes a topic with `rect` in its name for rectified.",
        choices=("auto", "raw", "rectified"),
    )
    calibration: str = setting("", "A calibration file to use in place of `camera_info`.")
    apply_baseline: bool = setting(
        False,
        "Shift positions by the stereo baseline in the calibration's P, for a driver that stamps "
        "the second camera's images with the first one's frame.",
    )
    reliability: str = setting(
        "auto",
        "Of the image subscription; `auto` matches the publisher's.",
        choices=("auto", "reliable", "best_effort"),
    )
    silence_s: float = setting(3.0, "An input that is silent this long is reported.", (0.1, 3600.0))
    buffer_mb: int = setting(
        256, "Memory for frames that wait for their turn or their partner.", (1, 65_536)
    )


@dataclass(frozen=True)
class BacklogSettings(Settings):
    """Parameters of the nodes that work on each frame."""

    every_frame: bool = setting(
        False, "For bags: let frames wait, up to `buffer_mb`, instead of skipping to the newest."
    )


@dataclass(frozen=True)
class PairingSettings(Settings):
    """Parameters of the nodes that need the image of another message's stamp."""

    pairing_timeout_s: float = setting(
        1.0, "How long a message waits for the image with its stamp.", (0.0, 60.0)
    )


@dataclass(frozen=True)
class FixedFrameSettings(Settings):
    """Parameters of the nodes that take the camera's pose from TF."""

    fixed_frame: str = setting(
        "", "A TF frame that stands still, such as `odom`, for a camera that moves."
    )
    tf_timeout_s: float = setting(
        0.5, "How long a frame waits for the transform at its stamp.", (0.0, 10.0)
    )


@dataclass(frozen=True)
class TargetSettings(Settings):
    """Parameters of the detector, for a robot that drives to one object."""

    target: str = setting("", "The object of which `target_pose` follows one instance.")
    target_frame: str = setting("target", "The target's frame in TF; empty for none.")
    target_hold_s: float = setting(
        2.0, "How long a target that is lost, or whose pose has jumped, is awaited.", (0.0, 3600.0)
    )
    target_max_sd_deg: float = setting(
        30.0,
        "A target whose orientation is less certain is withheld; 180 passes an unknown one too.",
        (0.0, 180.0),
    )


@dataclass(frozen=True)
class MapperSettings(Settings):
    """Parameters of the mapper."""

    map: str = setting("~/.ros/familiar_depth/map.yaml", "The map's file, continued if it exists.")
    update_map: bool = setting(True, "Add what is seen to the map; `false` only localises.")
    map_frame: str = setting("map", "The frame of a new map.")
    base_frame: str = setting("base_link", "The frame that `pose` is of; empty for the camera's.")
    pose_only_in_sight: bool = setting(
        False, "Publish no `pose` that odometry alone has carried, as a filter needs."
    )
    publish_map_to_odom: bool = setting(
        False, "Publish the transform from the map to `fixed_frame`, if no other node does."
    )
    more_detections: str = setting("", "The topics of further cameras' detections, with commas.")
    more_camera_infos: str = setting("", "Those of their calibrations.")


@dataclass(frozen=True)
class SizesSettings(Settings):
    """Parameters of the ranger."""

    sizes: str = setting("", "A YAML file that overrides and extends the built-in sizes.")


@dataclass(frozen=True)
class TrainerSettings(Settings):
    """Parameters of the trainer."""

    templates: str = setting("~/.ros/familiar_depth/templates", "The template folder.")
    train_on_start: bool = setting(False, "Train as soon as the node is activated.")


@dataclass(frozen=True)
class VisualizerSettings(Settings):
    """Parameters of the visualizer."""

    depth_map: bool = setting(False, "The overlay shows boxes shaded by distance, on black.")
    publish_tf: bool = setting(False, "Publish a TF frame `<name>_<id>` for each tracked object.")


@dataclass(frozen=True)
class PlayerSettings(Settings):
    """Parameters of the player."""

    input: str = setting("", "An image, a folder of images, a video or a bag.")
    demo: bool = setting(False, "Play the rendered demo scene, and its TF, in place of `input`.")
    calibration: str = setting("", "A calibration file; a bag's own is used without one.")
    topic: str = setting("", "A bag's image topic, if it has several.")
    info_topic: str = setting("", "A bag's calibration topic, if it has several.")
    rate_hz: float = setting(
        0.0, "Frames a second; 0 keeps the recorded pace, or 10 for images.", (0.0, 1000.0)
    )
    loop: bool = setting(False, "Start again at the end, instead of exiting.")
    stamps: str = setting(
        "now", "Stamp frames with the node's clock, or as recorded.", choices=("now", "recorded")
    )
    frame_id: str = setting("", "Replaces the input's frame, which is `camera` outside a bag.")


@dataclass(frozen=True)
class ReplaySettings(Settings):
    """Parameters of the replayer."""

    bag: str = setting("", "The ROS 2 bag.")
    rate: float = setting(1.0, "How many times faster than recorded.", (0.001, 1000.0))
    delay_s: float = setting(2.0, "The wait before it plays, once the nodes listen.", (0.0, 3600.0))
    loop: bool = setting(False, "Start again at the end, instead of exiting.")
    target_frame: str = setting("target", "A recorded target's frame, which is left out of `/tf`.")
