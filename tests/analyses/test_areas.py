"""Graphs of areas, the files that hold them, and drawing."""

import http.server
import json
import re
import threading
import zipfile
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from shared_data import shared

import lacewing as lw
from lacewing.analyses.areas import AreaGraph, Scale, read_geography

geopandas = pytest.importorskip("geopandas")
shapely = pytest.importorskip("shapely")

IDS = ["01", "02", "03", "10", "Íle"]
PAIRS = [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]]  # corners count, and the last is an island


def squares(ids=IDS):
    corners = [(0, 0), (1, 0), (0, 1), (1, 1), (3, 0)]
    shapes = [shapely.box(x, y + 50, x + 1, y + 51) for x, y in corners]
    return geopandas.GeoDataFrame({"district_code": ids}, geometry=shapes, crs=4326)


def read(source, ids=IDS, **options):
    return read_geography(source, ids, "district_code", **options)


def refusal(*arguments, **options):
    with pytest.raises(lw.ModelError) as caught:
        read(*arguments, **options)
    return str(caught.value)


def test_sparse_scales_and_determinants_are_those_of_dense_algebra():
    from scipy.spatial import Delaunay

    triangles = Delaunay(np.random.default_rng(1).random((330, 2))).simplices
    pairs = [*triangles[:, :2], *triangles[:, 1:], (330, 331), (331, 332)]
    graph = AreaGraph.of([str(k) for k in range(334)], np.array(pairs))
    assert [len(piece) for piece in graph.components] == [330, 3, 1]
    laplacian = np.diag(graph.degrees) - graph.adjacency.toarray()
    variances = np.diag(np.linalg.pinv(laplacian, hermitian=True, rtol=1e-10))
    wanted = [np.exp(np.log(each).mean()) for each in (variances[:330], variances[330:333])]
    assert graph.scales == pytest.approx([*wanted, 1], rel=1e-9)
    values, counts = graph.spectra[0]
    assert len(values) < 60
    for t in np.geomspace(1e-5, 1e7, 25):
        exact = np.linalg.slogdet(np.eye(330) + t * laplacian[:330, :330])[1]
        assert counts @ np.log1p(t * values) == pytest.approx(exact, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "size", "scales"),
    [
        ("germany_cancer", 544, [0.561134]),
        ("nyc_injuries", 1921, [0.713677]),
        ("spain_municipalities", 7907, [0.577036, 1]),
        ("us_counties_graph", 3082, [0.598643, 0.572822, *[1] * 7]),
    ],
)
def test_scales_of_real_maps(name, size, scales):
    graph = read(shared(f"data/{name}/edges.csv"), map(str, range(1, size + 1))).graph
    assert graph.scales == pytest.approx(scales, abs=1e-6)


def test_scotland_has_its_published_neighbours_and_three_islands():
    ids = [str(k) for k in range(1, 57)]
    graph = read_geography(shared("data/scotland_lip/scotland.shp"), ids, "id").graph
    published = pd.read_csv(shared("data/scotland_lip/adjacency.csv")).to_numpy()
    assert sorted((graph.edges + 1).tolist()) == sorted(published.tolist())
    assert "3 areas are islands, with no neighbours: 6, 8 and 11" in graph.describe()


def test_morans_i_of_a_line():
    graph = AreaGraph.of(list("abcd"), np.array([[0, 1], [1, 2], [2, 3]]))
    assert graph.morans_i(np.array([1.0, -1, 1, -1])) == pytest.approx(-1)
    assert graph.morans_i(np.array([1.0, 2, 3, 4])) == pytest.approx(1 / 3)


@pytest.mark.filterwarnings("ignore:Column names longer", "ignore:Normalized")
@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.geojson", "a.zip"])
@pytest.mark.parametrize("crs", [4326, 3035])
def test_every_format_gives_the_same_map(tmp_path, name, crs):
    frame = squares().to_crs(crs)[::-1]
    frame.to_file(tmp_path / name.replace("zip", "shp"))
    if name == "a.zip":
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for part in ("shp", "shx", "dbf", "prj", "cpg"):
                archive.write(tmp_path / f"a.{part}", f"folder/map.{part.upper()}")
            archive.writestr("__MACOSX/folder/._map.shp", "")
    found = read(tmp_path / name)
    assert (found.graph.ids, found.graph.edges.tolist()) == (IDS, PAIRS)
    assert found.outlines.shapes.crs.to_epsg() == crs


def test_a_features_own_id_and_a_geopackages_key_are_ids(tmp_path):
    frame = squares([5, 4, 3, 2, 70]).rename(columns={"district_code": "id"})
    (tmp_path / "a.json").write_text(frame.set_index("id").to_json())
    frame.to_file(tmp_path / "a.gpkg", fid="id")
    for name in ("a.json", "a.gpkg"):
        assert read_geography(tmp_path / name, ["2", "3", "4", "5", "70"], "id").graph.islands == [
            "70"
        ]


def test_a_layer_must_be_chosen(tmp_path):
    squares().to_file(tmp_path / "a.gpkg", layer="districts")
    squares()[:2].to_file(tmp_path / "a.gpkg", layer="regions")
    assert "--layer from districts and regions" in refusal(tmp_path / "a.gpkg")
    assert len(read(tmp_path / "a.gpkg", layer="districts").graph) == 5


def test_rows_of_one_area_are_merged_and_bad_outlines_repaired():
    frame = squares(["01", "02", "03", "10", "10"])
    frame.loc[0, "geometry"] = shapely.Polygon([(0, 50), (1, 51), (1, 50), (0, 51)])
    found = read(frame, IDS[:4])
    assert shapely.area(found.outlines.shapes.to_numpy()).tolist() == [0.5, 1, 1, 2]
    assert "repaired: 01" in found.notes[0] and "one area: 10" in found.notes[1]
    frame.loc[1, "geometry"] = shapely.Point(0, 0)
    assert "no polygon: 02" in refusal(frame, IDS[:4])


def test_a_gap_is_reported_and_closed_only_if_asked():
    frame = squares()
    frame.loc[4, "geometry"] = shapely.box(2.001, 50, 3, 50.5)
    assert read(frame).graph.islands == ["Íle"]
    assert "--snap 0.005" in read(frame).notes[0]
    assert read(frame, snap=0.005).graph.islands == []


def test_lists_of_neighbours(tmp_path):
    rows = [f"{IDS[j]},{IDS[i]}" for i, j in PAIRS] + ["01,02", "03,03"]
    (tmp_path / "pairs.csv").write_text("\n".join(["from,to", *rows]))
    entries = [f"{a} 3\n{' '.join(b for b in IDS[:4] if b != a)}" for a in IDS[:4]]
    (tmp_path / "map.gal").write_text("\n".join(["0 5 map code", "Íle 0", "", *entries]), "utf-8")
    for name in ("pairs.csv", "map.gal"):
        found = read(tmp_path / name).graph
        assert (found.ids, found.edges.tolist()) == (IDS, PAIRS)
    assert "not here: 99" in refusal(tmp_path / "map.gal", [*IDS, "99"])
    assert "leading zeros" in refusal(tmp_path / "pairs.csv", ["1", *IDS[1:]])
    (tmp_path / "map.gal").write_text("2\n01 2\n02\n02 1\n01\n")
    assert "line 3: Area 01 should have 2 neighbours" in refusal(tmp_path / "map.gal")


def test_a_pair_with_a_weight_of_zero_is_no_link():
    pairs = {"focal": list("abcc"), "neighbor": list("baca"), "weight": [1, 1, 0, 0]}
    graph = read_geography(pairs, "abc", "id").graph
    assert (graph.edges.tolist(), graph.islands) == ([[0, 1]], ["c"])


def test_an_edge_list_without_headings_loses_no_pair_in_silence(tmp_path):
    (tmp_path / "pairs.csv").write_text("a,b\nc,d\n")
    assert "not headings" in refusal(tmp_path / "pairs.csv", list("abcd"))


def test_every_id_that_fails_to_match_is_named():
    strays = [f"x{k}" for k in range(300)]
    message = refusal(squares(), ["1", "2", "03", "íle", *strays])
    assert set(re.findall(r"x\d+", message)) == set(strays)
    assert "4 ids here are not in the table: 01, 02, 10, Íle." in message
    assert '"1" and the map\'s "01", like 1 more, differ only in leading zeros' in message
    assert "letter case" in message


def test_another_column_of_ids_is_suggested_and_never_assumed():
    message = refusal(squares().rename(columns={"district_code": "LAD"}))
    assert "LAD may hold the ids" in message and "--area-id" in message


@pytest.fixture
def server():
    """Its address, and the paths that it has been asked for."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as own:
        threading.Thread(target=own.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{own.server_port}", asked
        own.shutdown()


def test_a_file_cannot_make_others_be_opened(tmp_path, server):
    address, asked = server
    squares().to_file(tmp_path / "private.geojson")
    for source in (tmp_path / "private.geojson", f"/vsicurl/{address}/a.geojson"):
        layer = f'<OGRVRTLayer name="private"><SrcDataSource>{source}</SrcDataSource></OGRVRTLayer>'
        for name in ("a.shp", "a.gpkg", "a.geojson", "a.zip"):
            (tmp_path / name).write_text(f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>")
            assert "Boundaries are a shapefile" in refusal(tmp_path / name)
    linked = json.loads(squares().to_json())
    linked["crs"] = {"type": "link", "properties": {"href": f"{address}/crs", "type": "proj4"}}
    (tmp_path / "linked.geojson").write_text(json.dumps(linked))
    assert len(read(tmp_path / "linked.geojson").graph) == 5
    assert "no such file" in refusal(f"{address}/a.gpkg")
    assert asked == []


@pytest.mark.filterwarnings("ignore:Column names longer", "ignore:Normalized")
def test_damaged_files_are_named(tmp_path):
    squares().to_file(tmp_path / "a.shp")
    (tmp_path / "a.shx").unlink()
    assert "lacks a.shx" in refusal(tmp_path / "a.shp")
    squares().to_file(tmp_path / "a.gpkg")
    (tmp_path / "a.gpkg").write_bytes((tmp_path / "a.gpkg").read_bytes()[:3000])
    assert "cannot be read" in refusal(tmp_path / "a.gpkg")
    (tmp_path / "a.json").write_text('{"features": [{"geometry": {"type": "Polygon"}}]}')
    assert "feature 1" in refusal(tmp_path / "a.json")


def drawn(maps):
    """For each map, the colour and the outline by hover text."""
    groups = ElementTree.fromstring(maps.svg()).findall("{*}g")
    return [{path[0].text: (path.get("fill"), path.get("d")) for path in g} for g in groups]


def test_values_are_drawn_by_id_on_a_scale_centred_on_one():
    hostile = '</title><script>alert("&")</script>'
    values = {hostile: 0.5, "10": 1.0, "03": 2.0, "01": 0.0}
    frame = squares([*IDS[:4], hostile])
    maps = lw.map_values(values, frame, area_id="district_code", scale="ratio", title=hostile)
    colours = {text: colour for text, (colour, _) in drawn(maps)[0].items()}
    assert colours == {
        "01: 0": "#313695",
        f"{hostile}: 0.500": "#313695",
        "10: 1.00": "#fffebe",
        "03: 2.00": "#a50026",
        "02: no value": "#b8bec4",
    }
    assert "<script" not in maps.svg()
    assert len(maps.figure().axes[0].collections[0].get_paths()) == 5
    with pytest.raises(lw.ModelError, match="not here: 99"):
        lw.map_values({"99": 1}, frame, area_id="district_code")


def test_a_few_wild_ratios_do_not_flatten_the_scale():
    scale = Scale.of_ratios([*np.geomspace(0.55, 1.8, 200), 0, 900, np.nan])
    assert (scale.low, scale.high) == (0.5, 2)
    assert [label for _, label in scale.ticks] == ["0.5", "0.67", "1", "1.5", "2"]


def test_a_map_across_the_date_line_stays_in_one_piece():
    shapes = [shapely.box(179, -17, 180, -16), shapely.box(-180, -17, -179, -16)]
    frame = geopandas.GeoDataFrame({"id": ["west", "east"]}, geometry=shapes, crs=4326)
    canvas = lw.map_values({"west": 1, "east": 2}, frame).canvas
    assert canvas.size[0] / canvas.size[1] == pytest.approx(2 * np.cos(np.radians(16.5)), rel=0.02)
    east, west = (rings[0][:, 0] for rings in canvas.rings)
    assert west.max() == pytest.approx(east.min(), abs=1)
