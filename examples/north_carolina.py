"""Sudden infant deaths in North Carolina's 100 counties, 1974-78 (Cressie 1993).

libpysal ships the data, so this needs only the extra `maps`. It writes north-carolina/report.html
and north-carolina.png in the current folder.
"""

import geopandas
from libpysal.examples import get_path

import lacewing as lw

counties = geopandas.read_file(get_path("sids2.shp")).set_crs("NAD27")
atlas = lw.map(
    counties[["FIPS", "SID74", "BIR74"]],
    areas=counties,
    id="FIPS",
    observed="SID74",
    population="BIR74",
    seed=1,
    out="north-carolina",
    overwrite=True,
)
print(atlas)

titles = {"smr": "Sudden infant deaths, observed / expected", "rr": "Smoothed relative risk (BYM2)"}
risks = atlas["areas"].rename(columns=titles)
maps = lw.map_values(risks, counties, area_id="FIPS", values=[*titles.values()], scale="ratio")
maps.save("north-carolina.png")
