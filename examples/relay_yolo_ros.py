"""Republish the boxes of yolo_ros as the vision_msgs/Detection2DArray that the ranger reads."""

import rclpy
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose
from yolo_msgs.msg import DetectionArray


def convert(found):
    entry, result = Detection2D(id=found.id), ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = found.class_name, found.score
    entry.results.append(result)
    box, centre = entry.bbox, found.bbox.center.position
    box.center.position.x, box.center.position.y = centre.x, centre.y
    box.size_x, box.size_y = found.bbox.size.x, found.bbox.size.y
    return entry


def main():
    def relay(message):
        entries = [convert(found) for found in message.detections]
        publisher.publish(Detection2DArray(header=message.header, detections=entries))

    rclpy.init()
    node = rclpy.create_node("yolo_relay")
    publisher = node.create_publisher(Detection2DArray, "detections", 10)
    node.create_subscription(DetectionArray, "/yolo/detections", relay, 10)
    rclpy.spin(node)


if __name__ == "__main__":
    main()
