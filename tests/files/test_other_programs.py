"""Graphs as igraph, graph-tool, GMNS and pandas write them."""

from pathlib import Path

import gymnasium as gym
import networkx as nx
import pandas as pd
import pytest

from admdp_gym import read_graph

INPUTS = Path(__file__).with_name("inputs")


def edges(path, **options):
    graph = read_graph(INPUTS / path, **options).to_directed()
    return sorted(f"{u}>{w}" for u, w in graph.edges())


def test_a_column_of_directions():
    found = edges("two_way_links.csv", columns={"source": "from_node_id", "target": "to_node_id"})
    assert found == ["dock>gate", "gate>park", "park>dock", "park>gate"]


def test_a_name_serves_as_a_label():
    game = gym.make(
        "ADMDP-v0", graph=INPUTS / "named_nodes.gml", losses=INPUTS / "named_nodes_trace.csv"
    ).unwrapped
    game.reset(seed=0)
    assert (game.rules.edge_name(0), game.loss_table()[0, 0]) == ("2 -> 0", 0.9)
    routing = gym.make(
        "Routing-v0", graph=INPUTS / "named_nodes.graphml", source="Alder", adversary="uniform"
    )
    assert "from Alder to Birch" in routing.unwrapped.rules.summary()


def test_options_hold_for_every_format_or_are_refused(tmp_path):
    nx.write_gml(read_graph(INPUTS / "drawn_one_way.graphml"), tmp_path / "g.gml")
    for path in "drawn_one_way.graphml", tmp_path / "g.gml":
        assert len(set(edges(path, directed=False))) == 6
        with pytest.raises(ValueError, match="columns applies only to an edge list"):
            edges(path, columns={"source": "from"})


def test_whole_numbers_that_were_written_as_floats(tmp_path):
    table = pd.read_csv(INPUTS / "float_ids.csv")
    table.to_parquet(tmp_path / "g.parquet")
    assert edges("float_ids.csv") == edges(tmp_path / "g.parquet") == ["1>2", "2>3", "3>1"]
    game = gym.make("ADMDP-v0", losses=table.assign(step=0, loss=0.5), start=2.0).unwrapped
    assert (game.rules.labels, game.rules.start) == (("1", "2", "3"), 1)
    (tmp_path / "g.csv").write_text("source,target\n2.0,2.1\n2,2.0\n")
    assert edges(tmp_path / "g.csv") == ["2.0>2.1", "2>2.0"]


@pytest.mark.parametrize(
    "name", ["vector_attribute.graphml", "infinite_capacity.gml", "unnamed_key.graphml"]
)
def test_a_value_that_the_game_does_not_use_stops_nothing(name):
    assert [length for *_, length in read_graph(INPUTS / name).edges(data="length")] == [3]


def test_parquet_with_bytes_lists_and_structs(tmp_path):
    extra = {"raw": [b"\xff"], "way": [[1.0, 2.0]], "tags": [{"lanes": 2}]}
    pd.DataFrame({"source": ["a"], "target": ["b"], **extra}).to_parquet(tmp_path / "g.parquet")
    assert edges(tmp_path / "g.parquet") == ["a>b"]


def test_no_header():
    with pytest.raises(ValueError, match="add a header line"):
        edges("no_header_edges.csv")
