import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

from showonce.core.errors import ShowonceError
from showonce.core.images import write_image
from showonce.core.objects.mesh_repair import TARGET_FACES
from showonce.core.objects.meshes import find_meshes, load_mesh

RED = np.full((4, 4, 3), (255, 0, 0), np.uint8)


def put(path, content=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        write_image(path, content)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def obj(mesh, uv=None, header="mtllib m.mtl\nusemtl m"):
    uv = mesh.vertices[:, :2] if uv is None else uv
    lines = [f"v {x} {y} {z}" for x, y, z in mesh.vertices] + [f"vt {u} {v}" for u, v in uv]
    faces = [f"f {a}/{a} {b}/{b} {c}/{c}" for a, b, c in mesh.faces + 1]
    return "\n".join([header, *lines, *faces, ""])


def box(*extents):
    return trimesh.creation.box(extents or (0.1, 0.2, 0.05))


def assert_seen_from_every_side(model):
    """Along rays at a convex model's centre, the first face is alone there and looks at us."""
    corners = np.concatenate([part.vertices_m[part.faces] for part in model.parts])
    corners = (corners - [0, 0, model.extents_m[2] / 2]).swapaxes(1, 2)
    for direction in np.random.default_rng(0).normal(size=(40, 3)):
        weights = np.linalg.solve(corners, direction[:, None])[..., 0]
        hits = np.flatnonzero((weights >= 0).all(axis=1))
        distances = 1 / weights[hits].sum(axis=1)
        assert np.linalg.det(corners[hits[distances.argmax()]]) > 0
        assert (distances > distances.max() - 1e-6).sum() == 1


def test_one_file_is_found_per_object(tmp_path):
    wanted = [
        "ModelNet10/chair/test/chair_0002.off",
        "ModelNet10/chair/train/chair_0001.off",
        "ShapeNetCore.v2/02880940/ab12/models/model_normalized.obj",
        "gso/Shoe/meshes/model.obj",
        "mine/PART.STL",
        "mine/peg.obj",
        "ycb/002_can/google_16k/textured.obj",
        "ycb/023_glass/tsdf/textured.obj",
    ]
    others = [
        "__MACOSX/chair/._chair_0001.off",
        "mine/peg.stl",
        "mine/.cache/old.obj",
        "ycb/002_can/clouds/merged_cloud.ply",
        "ycb/002_can/google_16k/nontextured.stl",
        "ycb/002_can/google_512k/textured.obj",
        "ycb/002_can/poisson/textured.obj",
        "ycb/023_glass/poisson/nontextured.ply",
    ]
    for name in wanted + others:
        put(tmp_path / "all" / name)
    (tmp_path / "all/mine/loop").symlink_to(tmp_path / "all")
    assert find_meshes(tmp_path / "all") == [tmp_path / "all" / name for name in wanted]
    (tmp_path / "some").mkdir()
    (tmp_path / "some/shoe").symlink_to(tmp_path / "all/gso/Shoe")
    assert find_meshes(tmp_path / "some") == [tmp_path / "some/shoe/meshes/model.obj"]


def test_a_folder_without_meshes_is_refused(tmp_path):
    with pytest.raises(ShowonceError, match=r"holds no \.obj"):
        find_meshes(tmp_path)
    with pytest.raises(ShowonceError, match="absent is not a folder"):
        find_meshes(tmp_path / "absent")


def test_modelnet_has_any_unit_crlf_a_joined_header_and_any_winding(tmp_path):
    mesh = box(400, 200, 100).apply_translation([900, -50, 7])
    mesh.faces[::2] = mesh.faces[::2, ::-1]
    text = mesh.export(file_type="off").replace("OFF\n", "OFF").replace("\n", "\r\n")
    model = load_mesh(put(tmp_path / "desk_0001.off", text))
    assert 0.06 <= model.extents_m[0] <= 0.2
    assert model.extents_m / model.extents_m[0] == pytest.approx([1, 0.5, 0.25], abs=0.005)
    assert model.vertices_m.min(axis=0) == pytest.approx(model.extents_m * [-0.5, -0.5, 0])
    assert_seen_from_every_side(model)


@pytest.mark.parametrize("name", ["ab12/models/model_normalized.obj", "ab12/model.obj"])
def test_shapenet_is_y_up_with_repeated_faces_lines_and_missing_textures(tmp_path, name):
    mesh = box(0.2, 0.8, 0.4)
    mesh.faces = np.vstack([mesh.faces[:5, ::-1], mesh.faces, mesh.faces[5:, ::-1]])
    mesh.vertices[mesh.vertices[:, 1] > 0] *= [0.5, 1, 0.5]  # it narrows upwards
    path = put(tmp_path / "02876657" / name, obj(mesh) + "l 1 2\nf 1/1 1/1 2/2\n")
    put(path.with_name("m.mtl"), "newmtl m\nKd 0 0.4 1\nmap_Kd ../images/texture0.jpg\n")
    model = load_mesh(path)
    assert model.name == "ab12"
    assert model.extents_m / model.extents_m[2] == pytest.approx([0.25, 0.5, 1], abs=0.005)
    assert model.vertices_m[np.abs(model.vertices_m[:, 1]).argmax(), 2] < 0.001
    assert model.parts[0].material.texture is None
    assert model.parts[0].material.colour == pytest.approx((0, 0.4, 1), abs=0.01)
    assert_seen_from_every_side(model)


@pytest.mark.parametrize(
    ("mesh", "named", "stored"),
    [
        ("google_16k/textured.obj", "t.png ", "google_16k/t.png"),
        ("meshes/model.obj", "t.png", "materials/textures/t.png"),
        ("models/model_normalized.obj", "../images/t.png", "images/t.png"),
        ("peg.obj", r"C:\Users\me\my t.png", "my t.png"),
        ("peg.obj", "-s 1 1 1 t.png", "textures/t.png"),
    ],
)
def test_textures_are_found_where_they_are_kept(tmp_path, mesh, named, stored):
    path = put(tmp_path / mesh, obj(box()))
    put(path.with_name("m.mtl"), f"newmtl m\r\nmap_Kd {named}\r\n")
    put(tmp_path / stored, RED)
    assert np.array_equal(load_mesh(path).parts[0].material.texture, RED)


def test_a_texture_outside_the_object_is_not_read(tmp_path):
    path = put(tmp_path / "object/peg.obj", obj(box()))
    put(path.with_name("m.mtl"), "newmtl m\nmap_Kd ../t.png\n")
    put(tmp_path / "t.png", RED)
    assert load_mesh(path).parts[0].material.texture is None


@pytest.mark.parametrize(
    ("name", "extents", "expected_m"),
    [
        ("a.obj", (0.1, 0.2, 0.05), (0.1, 0.2, 0.05)),
        ("a.ply", (0.1, 0.2, 0.05), (0.1, 0.2, 0.05)),
        ("a.stl", (100, 200, 50), (0.1, 0.2, 0.05)),
        ("a.glb", (0.1, 0.2, 0.05), (0.1, 0.05, 0.2)),
    ],
)
def test_a_box_keeps_its_size_and_its_flat_faces(tmp_path, name, extents, expected_m):
    box(*extents).export(tmp_path / name)
    model = load_mesh(tmp_path / name)
    assert model.extents_m == pytest.approx(expected_m)
    assert (len(model.parts[0].faces), len(model.parts[0].vertices_m)) == (12, 24)
    assert_seen_from_every_side(model)


def test_decimation_keeps_the_shape_and_the_texture_across_a_seam(tmp_path):
    sphere = trimesh.creation.icosphere(5, radius=0.05)
    upper = sphere.triangles_center[:, 2] > 0
    halves = [sphere.submesh([side], append=True) for side in (upper, ~upper)]
    uv = np.vstack(
        [4 * half.vertices[:, :2] + u for half, u in zip(halves, (0.25, 0.75), strict=True)]
    )
    put(tmp_path / "m.mtl", "newmtl m\nmap_Kd t.png")
    put(tmp_path / "t.png", RED)
    (part,) = load_mesh(put(tmp_path / "ball.obj", obj(trimesh.util.concatenate(halves), uv))).parts
    assert len(part.faces) == pytest.approx(TARGET_FACES, rel=0.15)
    centres_m = part.vertices_m[part.faces].mean(axis=1) - [0, 0, 0.05]
    assert np.linalg.norm(centres_m, axis=1) == pytest.approx(0.05, abs=5e-4)
    offsets = part.uv[part.faces].mean(axis=1) - 4 * centres_m[:, :2]
    clear = np.abs(centres_m[:, 2]) > 0.002
    assert offsets[clear, 0] == pytest.approx(
        np.where(centres_m[clear, 2] > 0, 0.25, 0.75), abs=1e-3
    )
    assert np.abs(offsets - 0.5) == pytest.approx(0.25, abs=1e-3)
    assert trimesh.Trimesh(part.vertices_m, part.faces).is_watertight


def test_a_dense_mesh_of_mixed_winding_is_decimated_too(tmp_path):
    sphere = trimesh.creation.icosphere(5, radius=0.05)
    sphere.faces[::2] = sphere.faces[::2, ::-1]
    sphere.export(tmp_path / "ball.ply")
    model = load_mesh(tmp_path / "ball.ply")
    assert len(model.parts[0].faces) <= 2 * TARGET_FACES  # each face has two sides
    assert model.extents_m == pytest.approx(0.1, abs=0.001)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.obj", ""),
        ("page.obj", "<html>404</html>"),
        ("pointer.glb", "version https://git-lfs.github.com/spec/v1"),
        ("points.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0"),
        ("index.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 9"),
        ("nan.obj", "v 0 0 nan\nv 1 0 0\nv 0 1 0\nf 1 2 3"),
        ("line.obj", "v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3"),
        ("noise.ply", np.random.default_rng(0).bytes(300)),
        ("cut.stl", box().export(file_type="stl")[:300]),
        ("cut.off", "\n".join(box().export(file_type="off").splitlines()[:-4])),
    ],
    ids=lambda value: value if str(value)[-4:-3] == "." else "",
)
def test_an_unreadable_mesh_is_named_in_one_line(tmp_path, name, content):
    with pytest.raises(ShowonceError, match=name) as error:
        load_mesh(put(tmp_path / name, content))
    assert "\n" not in str(error.value)


def surface(vertices_m, faces, uv, count):
    """Random points on a mesh, with their texture coordinates."""
    rng, areas = np.random.default_rng(0), trimesh.triangles.area(vertices_m[faces])
    chosen = faces[rng.choice(len(faces), count, p=areas / areas.sum())]
    weights = rng.dirichlet([1, 1, 1], count)[..., None]
    return (weights * vertices_m[chosen]).sum(axis=1), (weights * uv[chosen]).sum(axis=1)


def test_real_scans_keep_their_shape_and_texture(test_data):
    paths = find_meshes(test_data / "meshes")
    assert len(paths) == 14
    for path in paths:
        (part,) = load_mesh(path).parts
        if path.suffix == ".obj":
            assert part.material.texture is not None
            scan = trimesh.load_mesh(path, process=False, skip_materials=True)
            assert len(part.faces) < 0.75 * len(scan.faces)
            shift_m = np.append(scan.bounds.mean(axis=0)[:2], scan.bounds[0, 2])
            true_m, true_uv = surface(scan.vertices - shift_m, scan.faces, scan.visual.uv, 200_000)
            points_m, uv = surface(part.vertices_m, part.faces, part.uv, 2000)
            distances_m, nearest = KDTree(true_m).query(points_m)
            assert np.percentile(distances_m, 99) < 0.001, path
            assert np.percentile(np.abs(uv - true_uv[nearest]).max(axis=1), 90) < 0.01, path
