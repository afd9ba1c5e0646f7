"""A good guest in any process: forks, thread limits, threads, interruption and little memory."""

import os
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

import facepca_rs as fp
import numpy as np
import pytest
import threadpoolctl

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's process controls")
PRELUDE = """
import os, numpy as np, facepca_rs as fp
images = np.random.default_rng(0).integers(0, 256, (600, 40, 40), np.uint8)
"""


def run(code, **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
    return subprocess.check_output(command, text=True, timeout=120, env=inherited | environment).split()


@linux
def test_a_forked_child_works_in_parallel():
    code = """
        fp.set_num_threads(3)
        expected = fp.Eigenfaces(9).fit(images).components_
        if os.fork() == 0:
            same = (fp.Eigenfaces(9).fit(images).components_ == expected).all()
            print(same, len(os.listdir("/proc/self/task")), flush=True)
            os._exit(0)
        os.wait()
    """
    assert run(code) == ["True", "3"]


@linux
@pytest.mark.parametrize(
    ("setup", "environment"),
    [("", {"OMP_NUM_THREADS": "1"}), ("os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})", {})],
)
def test_a_limit_of_one_thread_starts_no_other(setup, environment):
    code = f"""
        {setup}
        before = len(os.listdir("/proc/self/task"))
        fp.Eigenfaces(9).fit(images)
        print(fp.get_num_threads(), len(os.listdir("/proc/self/task")) - before)
    """
    assert run(code, **environment) == ["1", "0"]


def test_threadpoolctl_limits_and_restores():
    before = fp.get_num_threads()
    with threadpoolctl.threadpool_limits(1):
        assert fp.get_num_threads() == 1
    assert fp.get_num_threads() == before
    assert "facepca_rs" in [pool["internal_api"] for pool in threadpoolctl.threadpool_info()]


@linux
def test_a_limit_on_blas_does_not_fix_our_thread_count():
    code = """
        import threadpoolctl
        with threadpoolctl.threadpool_limits(1, "blas"):
            pass
        os.environ["OMP_NUM_THREADS"] = "1"
        if os.fork() == 0:
            print(fp.get_num_threads(), flush=True)
            os._exit(0)
        os.wait()
    """
    assert run(code) == ["1"]


def test_one_model_serves_several_threads(drawn):
    recognizer = fp.FaceRecognizer().fit(drawn.images[::2], drawn.labels[::2])
    streamed = fp.Eigenfaces(20).partial_fit(drawn.images[:, ::2, ::2])

    def work(_):
        return recognizer.identify(drawn.images[:30]).distances.tobytes(), streamed.transform(
            drawn.images[:, ::2, ::2]
        ).tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(12))) == {work(0)}


@linux
@pytest.mark.parametrize("solver", ["gram", "covariance", "passes"])
def test_ctrl_c_stops_a_fit_and_leaves_the_model(solver):
    code = f"""
        import signal, threading
        model = fp.Eigenfaces(500, solver="{solver}").fit(images[:, :25, :25])
        before = model.components_
        large = np.random.default_rng(0).random((6000, 6000))
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        stages = set()
        try:
            with fp.progress(lambda stage, _: stages.add(stage)):
                model.fit(large)
        except KeyboardInterrupt:
            print(model.components_ is before, "Forming components" in stages)
            print(model.fit(images[:, :25, :25]).n_components_)
    """
    assert run(code) == ["True", "False", "500"]


class Slow:
    shape, dtype = (8, 3000, 3000), np.dtype(np.uint8)

    def __getitem__(self, place):
        time.sleep(0.11)
        return np.arange(8, dtype=np.uint8)[place, None, None] + np.zeros((3000, 3000), np.uint8)


def test_progress_is_reported_and_can_stop_a_call():
    reports = []

    def listen(stage, fraction):
        reports.append((stage, fraction))
        raise LookupError("enough")

    model = fp.Eigenfaces(1)
    with pytest.raises(LookupError, match="enough"), fp.progress(listen):
        model.fit(Slow())
    assert len(reports) == 1 and 0 <= reports[0][1] <= 1
    assert not hasattr(model, "components_")


@linux
@pytest.mark.parametrize("spare", [2, 8, 20, 50, 100])
def test_too_little_memory_is_a_memory_error(spare):
    code = f"""
        import re, resource
        large = np.random.default_rng(0).integers(0, 256, (3000, 60, 60), np.uint8)
        used = int(re.findall(r"VmSize:\\s+(\\d+)", open("/proc/self/status").read())[0]) << 10
        resource.setrlimit(resource.RLIMIT_AS, (used + ({spare} << 20), resource.RLIM_INFINITY))
        for call in (fp.Eigenfaces().fit, fp.covariance, fp.PCANet().fit_transform, lambda X: fp.nearest(X, X, 3000)):
            try:
                call(large)
            except MemoryError:
                print("refused")
    """
    assert run(code) == ["refused"] * 4
