"""A photo that states only its distance, beside a solid's posed views."""

import cv2
import numpy as np
from rendered_solids import carton, errors, posed_view, shoot

from familiar_depth_ros import train
from familiar_depth_ros.templates.teach import add_lesson


def test_it_gets_its_pose_from_the_views_that_it_overlaps(tmp_path):
    views = [posed_view(shoot(carton(), around_deg, 20, 0.5)) for around_deg in range(5, 200, 24)]
    add_lesson(tmp_path, "carton", views)
    shots = {"seen.png": shoot(carton(), 60, 28, 0.6), "unseen.png": shoot(carton(), 290, 20, 0.6)}
    with (tmp_path / "carton/object.yaml").open("a") as description:
        for name, shot in shots.items():
            cv2.imwrite(str(tmp_path / "carton" / name), shot.image)
            mask_path = (tmp_path / "carton" / name).with_suffix(".mask.png")
            cv2.imwrite(str(mask_path), shot.mask * np.uint8(255))
            description.write(f"  {name}: {{distance_m: 0.56, focal_px: 525}}\n")
    poses = {template.source: template.pose for template in train(tmp_path).objects[0].templates}
    angle_deg, depth_share = errors(poses["carton/seen.png"], shots["seen.png"].pose)
    assert angle_deg < 3
    assert depth_share < 0.02
    assert poses["carton/unseen.png"] is None
