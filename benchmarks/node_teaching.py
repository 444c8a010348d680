"""How soon running nodes find an object that they are taught, and take up a changed model.

The model knows three of the demo's objects, and is taught the fourth while frames come at 30 Hz.
"""

import argparse
import shutil
import time
from collections.abc import Callable

from harness import print_header, print_row, scratch_folder

# isort: split
from node_tools import NAMESPACE, open_bench
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray

from familiar_depth_ros import train
from familiar_depth_ros.demo.files import write_templates
from familiar_depth_ros.demo.scene import demo_shot
from familiar_depth_ros.messages.detections import from_message, to_detection_2d
from familiar_depth_ros.nodes.support.messages import (
    camera_info_message,
    image_message,
    message_class,
)

RATE_HZ = 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs, shot = parser.parse_args().runs, demo_shot(0)
    taught, seen = shot.truth[0], set()

    def on_result(message: Detection2DArray) -> None:
        seen.clear()
        seen.update(found.name for found in from_message(message))

    def film() -> None:
        header = Header(stamp=client.get_clock().now().to_msg())
        infos.publish(camera_info_message(shot.camera, shot.camera.size_px, header))
        images.publish(image_message(shot.image, header))

    def seconds_until(condition: Callable[[], bool]) -> float:
        start_s = time.perf_counter()
        bench.until(condition)
        return time.perf_counter() - start_s

    with scratch_folder() as scratch, open_bench(scratch) as bench:
        templates, path = write_templates(scratch / "templates"), scratch / "model.npz"
        shutil.rmtree(templates / taught.name)
        before, client = train(templates), bench.client
        before.save(path)
        bench.start("detector", model=path)
        bench.start("trainer", model=path, templates=templates)
        client.create_subscription(Detection2DArray, f"{NAMESPACE}/detections", on_result, 10)
        infos = client.create_publisher(CameraInfo, f"{NAMESPACE}/camera_info", 10)
        images = client.create_publisher(Image, f"{NAMESPACE}/image", 5)
        lessons = client.create_publisher(Detection2D, f"{NAMESPACE}/trainer/teach", 10)
        client.create_timer(1 / RATE_HZ, film)
        bench.until(lambda: seen and "ready to be taught" in bench.logs())

        print_header("run", "from the lesson to its first detection, s", "a changed model, s")
        for run in range(1, runs + 1):
            lessons.publish(to_detection_2d(taught, Header(), message_class))
            teaching_s = seconds_until(lambda: taught.name in seen)
            shutil.rmtree(templates / taught.name)
            before.save(path)
            print_row(run, teaching_s, seconds_until(lambda: taught.name not in seen))


if __name__ == "__main__":
    main()
