import pytest

from talkbooth.resources.progress import no_progress
from talkbooth.study.responses.batch import MOST_FAILURES, SkippedError, run_batch


def run(jobs, call, *, done=(), failed=(), on_server=False, progress=no_progress):
    return run_batch(
        "Elm",
        "cases",
        jobs,
        call,
        is_done=lambda job: job in done,
        has_failed=lambda job: job in failed,
        on_server=on_server,
        progress=progress,
    )


def test_done_jobs_are_left_out_and_earlier_failures_go_last():
    called = []
    counts = run("abcd", called.append, done="b", failed="ab")
    assert (called, counts.earlier, counts.given, counts.problems()) == (["c", "d", "a"], 1, 3, [])


@pytest.mark.parametrize(("on_server", "failed"), [(True, MOST_FAILURES), (False, 25)])
def test_only_a_server_is_given_up_on(on_server, failed):
    counts = run(range(25), lambda _: "It is down.", on_server=on_server)
    assert (counts.errors["Elm", "It is down."], counts.not_tried["Elm"]) == (failed, 25 - failed)
    assert counts.problems()[-1].startswith("25 missing in all.")


def test_a_server_that_answers_now_and_then_is_asked_to_the_end():
    counts = run(range(30), lambda job: "It is busy." if job % MOST_FAILURES else None, on_server=True)
    assert (counts.given, counts.errors.total(), counts.not_tried.total()) == (3, 27, 0)


def test_a_skipped_job_is_neither_given_nor_failed():
    def skip(_):
        raise SkippedError

    reports = []
    counts = run("ab", skip, progress=lambda _, *report: reports.append(report))
    assert (counts.given, counts.problems(), reports) == (0, [], [(0, 2), (1, 2), (2, 2)])


def test_a_batch_of_failures_can_be_cancelled():
    def cancel(step, done, total):
        if done == 2:
            raise KeyboardInterrupt

    called = []
    with pytest.raises(KeyboardInterrupt):
        run("abcd", lambda job: called.append(job) or "It failed.", progress=cancel)
    assert called == ["a", "b"]
