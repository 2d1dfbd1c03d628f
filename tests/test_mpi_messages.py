"""MPI's communication, with `--layers all`."""

from collections import Counter

import pytest
from mpi_libraries import ABIS, MPICH_4, arguments, cases, fields


@pytest.fixture(scope="module", params=cases(*ABIS))
def messages(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("messages")
    return request.param.trace("messages.c", ranks=3, options=["--layers", "all"], cwd=directory)


def by_rank(trace, func):
    """The program's own calls, and not the library's."""
    return sorted(trace.select(func=func, depth=0), key=lambda event: event["rank"])


def test_sends_name_world_ranks(messages):
    sends = messages.select(op="send", rank=0)
    assert arguments(sends, "dest", "tag") == [(2, tag) for tag in (1, 2, 3, 4, 5, 5)]
    assert [send["bytes"] for send in sends] == [12, 8, 8, 8, 8, 8]


def test_receives_have_the_actual_source_tag_and_bytes(messages):
    receives = messages.select(op="receive", rank=2)
    assert fields(receives, "func", "bytes") == [
        ("MPI_Recv", 12),
        ("MPI_Irecv", 8),
        ("MPI_Mrecv", 8),
        ("MPI_Recv", 8),
        ("MPI_Start", 8),
        ("MPI_Start", 8),
        ("MPI_Irecv", 0),
    ]
    anything = ("MPI_ANY_SOURCE", "MPI_ANY_TAG")
    asked = [(0, 1), anything, (0, 3), (0, 4), (0, 5), (0, 5), (1, 99)]
    assert arguments(receives, "source", "tag") == asked
    assert arguments(messages.select(op="complete", rank=2)[:4], "source", "tag", "cancelled") == [
        (0, 2, None),
        (0, 5, None),
        (0, 5, None),
        (None, None, True),
    ]
    assert len(set(arguments(receives + messages.select(op="send", rank=0), "comm"))) == 1


@pytest.mark.parametrize("rank", [0, 1, 2])
def test_each_request_completes_once(messages, rank):
    events = [e for e in messages.select(layer="mpi", rank=rank) if "request" in e["args"]]
    completed = arguments([e for e in events if e["op"] == "complete"], "request")
    started = arguments([e for e in events if e["op"] != "complete"], "request")
    assert sorted(completed) == sorted(set(started)) == started
    assert started


def test_collectives_have_roots_and_sizes(messages):
    assert arguments(by_rank(messages, "MPI_Bcast"), "root", "size") == [(2, 20)] * 3
    assert arguments(by_rank(messages, "MPI_Iallreduce"), "op", "size") == [("MPI_MAX", 8)] * 3
    assert fields(by_rank(messages, "MPI_Gatherv"), "bytes") == [(24,), (8,), (12,)]


def test_neighborhood_and_persistent_collectives(messages):
    assert fields(by_rank(messages, "MPI_Neighbor_allgather"), "bytes") == [(12,)] * 3
    prepared = messages.select(func="MPI_Allreduce_init")
    starts = messages.select(func="MPI_Start", op="allreduce")
    assert arguments(starts, "comm", "size") == arguments(prepared, "comm", "size") * 2


def test_a_status_that_the_library_leaves_unset_is_not_believed(messages):
    for exchange in messages.select(func="MPI_Isendrecv"):
        (done,) = [
            event
            for event in messages.select(op="complete", rank=exchange["rank"])
            if event["args"]["request"] == exchange["args"]["request"]
        ]
        truth = ((exchange["rank"] - 1) % 3, 9)
        assert arguments([done], "source", "tag")[0] in (truth, ("MPI_ANY_SOURCE", "MPI_ANY_TAG"))


def test_threads_that_are_given_each_others_handles():
    recorded = MPICH_4.trace("threads.c", ranks=1, options=["--layers", "all"])
    assert Counter(fields(recorded.select(func="MPI_Irecv"), "bytes")) == {(4,): 500, (8,): 500}
    starts = {e["args"]["request"]: e for e in recorded.events if e["op"] in ("send", "receive")}
    done = recorded.select(op="complete")
    assert len(done) == 2000
    assert all(starts[event["args"]["request"]]["tid"] == event["tid"] for event in done)


def test_ranks_agree_on_communicators(messages):
    made = [
        arguments(messages.select(op="communicator", rank=rank, depth=0), "newcomm", "newcomm_size")
        for rank in range(3)
    ]
    assert made[0] == made[2]
    assert [each == other for each, other in zip(*made[:2], strict=True)] == [1, 1, 0, 1, 1, 1]
    assert [size for _, size in made[0]] == [3, 3, 2, 3, 3, 3]
    assert len({number for each in made for number, _ in each} - {0, None}) == 7


def test_peers_across_an_intercommunicator(messages):
    exchanges = by_rank(messages, "MPI_Sendrecv_replace")
    assert arguments(exchanges, "dest", "source", "received") == [(1, 1, 4), (0, 0, 4)]
