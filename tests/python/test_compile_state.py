"""What lt.compile makes of each kind of state: it watches it, or runs the function every time."""

import collections
import contextlib
import contextvars
import copy
import cProfile
import ctypes
import dataclasses
import datetime
import enum
import fractions
import functools
import importlib
import io
import itertools
import logging
import math
import operator
import os
import queue
import random
import re
import sys
import threading
import time
import types
import warnings
import weakref

import numpy as np
import pytest

import lazytensor as lt

SCALE = 1
WATCHED, UNWATCHABLE, HARMLESS = [], [], []
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def case_of(cases):
    return lambda function: cases.append(function) or function


def name_of(case):
    return case.__name__


class Box:
    def __init__(self, scale=1):
        self.scale = scale


def item_setter(mapping, key="scale"):
    return functools.partial(operator.setitem, mapping, key)


def attribute_setter(holder, name="scale"):
    return functools.partial(setattr, holder, name)


# Each of these gives a function that reads a number, at first 1, and a function that sets it.
watched = case_of(WATCHED)


@watched
def user_dict(_):
    config = collections.UserDict(scale=1)
    return lambda: config["scale"], item_setter(config)


@watched
def user_list(_):
    config = collections.UserList([1])
    return lambda: config[0], item_setter(config, 0)


@watched
def chain_map(_):
    config = collections.ChainMap({}, {"scale": 1})
    return lambda: config["scale"], item_setter(config)


@watched
def mapping_proxy(_):
    proxy = types.MappingProxyType(config := {"scale": 1})
    return lambda: proxy["scale"], item_setter(config)


@watched
def view_of_a_dict(_):
    values = (config := {"scale": 1}).values()
    return lambda: sum(values), item_setter(config)


@watched
def default_dict(_):
    config = collections.defaultdict(int, scale=1)
    return lambda: config["scale"], item_setter(config)


@watched
def key_of_a_dict_and_member_of_a_set(_):
    keys, members = {(box := Box()): 0}, {box}
    return lambda: max(b.scale for b in (*keys, *members)), attribute_setter(box)


@watched
def simple_namespace(_):
    config = types.SimpleNamespace(scale=1)
    return lambda: config.scale, attribute_setter(config)


@watched
def bound_get(_):
    get = (config := {"scale": 1}).get
    return lambda: get("scale"), item_setter(config)


@watched
def bound_getitem(_):
    get = (config := [1]).__iter__
    return lambda: next(get()), item_setter(config, 0)


@watched
def global_by_name(patch):
    name = "SCALE"
    return lambda: globals()[name], lambda n: patch.setitem(globals(), name, n)


@watched
def global_that_may_be_missing(patch):
    return lambda: globals().get("LATER", 1), lambda n: patch.setitem(globals(), "LATER", n)


@watched
def global_in_eval(patch):
    return lambda: eval("SCALE"), lambda n: patch.setitem(globals(), "SCALE", n)


@watched
def global_that_hides_a_builtin(patch):
    return lambda: ord("\1"), lambda n: patch.setitem(globals(), "ord", lambda _: n)


@watched
def attribute_by_string(_):
    box, name = Box(), "scale"
    return lambda: getattr(box, name), attribute_setter(box)


@watched
def attribute_getter(_):
    box, get = Box(), operator.attrgetter("scale")
    return lambda: get(box), attribute_setter(box)


@watched
def attribute_that_may_be_missing(_):
    module = types.ModuleType("settings_of_a_test")
    return lambda: getattr(module, "scale", 1), attribute_setter(module)


@watched
def empty_slot(_):
    box = type("Slotted", (), {"__slots__": ("scale",)})()
    return lambda: box.scale if hasattr(box, "scale") else 1, attribute_setter(box)


@watched
def replaced_attributes(_):
    box = Box()
    return lambda: box.scale, lambda n: setattr(box, "__dict__", {"scale": n})


@watched
def fields_of_a_dataclass(_):
    config = dataclasses.make_dataclass("Config", ["scale"], namespace={"__module__": __name__})(1)
    return lambda: dataclasses.astuple(config)[0], attribute_setter(config)


@watched
def copied_object(_):
    box = type("Copied", (Box,), {})()
    return lambda: copy.copy(box).scale, attribute_setter(box)


@watched
def context_variable(_):
    variable = contextvars.ContextVar("scale", default=1)
    return lambda: variable.get(), variable.set


@watched
def thread_local(_):
    local = threading.local()
    return lambda: getattr(local, "scale", 1), attribute_setter(local)


@watched
def defaults(_):
    def read(scale=1):
        return scale

    return read, lambda n: setattr(read, "__defaults__", (n,))


@watched
def keyword_defaults(_):
    def read(*, scale=1):
        return scale

    return read, item_setter(read.__kwdefaults__)


@watched
def reloaded_code(_):
    def read():
        return 1

    return read, lambda n: setattr(read, "__code__", eval(f"lambda: {n}").__code__)


@watched
def weak_reference(_):
    reference = weakref.ref(box := Box())
    return lambda: reference().scale, attribute_setter(box)


@watched
def weak_proxy(_):
    proxy = weakref.proxy(box := Box())
    return lambda: proxy.scale, attribute_setter(box)


@watched
def weak_dictionary(_):
    boxes = weakref.WeakValueDictionary(only=(box := Box()))
    return lambda: boxes["only"].scale, attribute_setter(box)


@watched
def environment(patch):
    return lambda: int(os.environ.get("SCALE", 1)), lambda n: patch.setenv("SCALE", str(n))


@watched
def environment_through_the_library(patch):
    getenv = os.getenv
    return lambda: int(getenv("SCALE", 1)), lambda n: patch.setenv("SCALE", str(n))


@watched
def variable_of_a_library(patch):
    patch.setattr(sys, "argv", ["1"])
    return lambda: int(sys.argv[0]), lambda n: patch.setattr(sys, "argv", [str(n)])


def module_of_settings(patch):
    module = types.ModuleType("settings_of_a_test")
    module.scale = 1
    patch.setitem(sys.modules, module.__name__, module)
    return attribute_setter(module)


@watched
def local_import(patch):
    def read():
        from settings_of_a_test import scale

        return scale

    return read, module_of_settings(patch)


@watched
def import_by_name(patch):
    return lambda: importlib.import_module("settings_of_a_test").scale, module_of_settings(patch)


@watched
def attribute_of_the_class(_):
    box = type("Shared", (), {"scale": 1})()
    return lambda: box.scale, attribute_setter(type(box))


@watched
def changed_class(_):
    box = type("First", (), {"scale": 1})()
    return lambda: box.scale, lambda n: setattr(box, "__class__", type("Next", (), {"scale": n}))


@watched
def new_override(_):
    cls = type("Derived", (type("Base", (), {"__call__": lambda self: 1}),), {})
    return cls(), lambda n: setattr(cls, "__call__", lambda self: n)


@watched
def changed_bases(_):
    cls = type("Derived", (type("Base", (), {"scale": 1}),), {})
    return lambda: cls.scale, lambda n: setattr(cls, "__bases__", (type("B", (), {"scale": n}),))


@watched
def global_in_a_constructor(patch):
    class Temporary:
        def __init__(self):
            self.value = SCALE

    return lambda: Temporary().value, lambda n: patch.setitem(globals(), "SCALE", n)


@watched
def cached_singleton(_):
    get = functools.lru_cache(Box)
    get()
    return lambda: get().scale, attribute_setter(get())


@watched
def cleared_cache(_):
    get = functools.cache(lambda: box.scale)
    box = Box()
    return get, lambda n: (setattr(box, "scale", n), get.cache_clear())


@watched
def context_manager(_):
    box = Box()

    @contextlib.contextmanager
    def scale():
        yield box.scale

    def read():
        with scale() as value:
            return value

    return read, attribute_setter(box)


@watched
def single_dispatch(_):
    box, scale = Box(), functools.singledispatch(lambda x: 0)
    scale.register(int, lambda x: box.scale)
    return lambda: scale(0), attribute_setter(box)


@watched
def event(_):
    flag, box = threading.Event(), Box()
    return lambda: box.scale if flag.is_set() else 1, lambda n: (
        flag.set(),
        setattr(box, "scale", n),
    )


@pytest.mark.parametrize("case", WATCHED, ids=name_of)
def test_watched_state_is_replayed_until_it_changes(case, monkeypatch, counters):
    read, write = case(monkeypatch)
    compiled = lt.compile(lambda x: x * read())
    for n in (1, 2, 3):
        if n > 1:
            write(n)
        assert compiled(lt.ones(())).item() == n
        counters.reset()
        assert (compiled(lt.ones(())).item(), counters("lt::multiply")) == (n, 0)


# Each of these gives a function with a new result on every call.
unwatchable = case_of(UNWATCHABLE)


@unwatchable
def counter(_):
    numbers = itertools.count()
    return lambda: next(numbers)


@unwatchable
def bound_next(_):
    return iter(range(9)).__next__


@unwatchable
def cycle(_):
    numbers = itertools.cycle([1, 2, 3])
    return lambda: next(numbers)


@unwatchable
def generator(_):
    numbers = (n for n in range(9))
    return lambda: next(numbers)


@unwatchable
def mapped_iterator(_):
    numbers = map(abs, range(9))
    return lambda: next(numbers)


@unwatchable
def simple_queue(_):
    numbers = queue.SimpleQueue()
    for n in range(9):
        numbers.put(n)
    return lambda: numbers.get()


@unwatchable
def open_file(_):
    lines = io.StringIO("1\n2\n3\n")
    return lambda: int(next(lines))


@unwatchable
def pythons_global_generator(_):
    return lambda: random.random()


@unwatchable
def pythons_unseeded_generator(_):
    return lambda: random.Random().random()


@unwatchable
def numpys_global_generator(_):
    return lambda: np.random.rand()


@unwatchable
def numpys_generator(_):
    generator = np.random.default_rng(0)
    return lambda: generator.random()


@unwatchable
def numpys_unseeded_generator(_):
    return lambda: np.random.default_rng().random()


@unwatchable
def numpys_unseeded_random_state(_):
    seed = None
    return lambda: np.random.RandomState(seed).rand()


@unwatchable
def pytorchs_generator(_):
    import torch

    return lambda: torch.rand(()).item()


@unwatchable
def clock(_):
    return lambda: time.perf_counter_ns()


@unwatchable
def clock_called_from_c(_):
    return functools.partial(time.perf_counter_ns)


@unwatchable
def date(_):
    return lambda: datetime.datetime.now().microsecond


@unwatchable
def c_function(_):
    rand = ctypes.CDLL(None).rand
    return lambda: rand()


@unwatchable
def our_counter(_):
    return lambda: lt.metrics.counter_value("ProgramRuns") or 0


@unwatchable
def new_attribute_of_a_function(_):
    def read():
        read.calls = getattr(read, "calls", 0) + 1
        return read.calls

    return read


@unwatchable
def computed_global(patch):
    patch.setitem(globals(), "SCALE", 0)

    def read():
        globals()["scale".upper()] += 1
        return globals()["scale".upper()]

    return read


@pytest.mark.parametrize("case", UNWATCHABLE, ids=name_of)
def test_a_function_of_unwatchable_state_runs_every_time(case, monkeypatch):
    read = case(monkeypatch)
    compiled = lt.compile(lambda x: x * read())
    results = set()
    for _ in range(3):
        with pytest.warns(RuntimeWarning, match="could not be kept for replay"):
            results.add(compiled(lt.ones((), dtype=lt.float64)).item())
    assert len(results) == 3


# Each of these gives a function that returns 2, and comes near to something unwatchable.
harmless = case_of(HARMLESS)


@harmless
def branch_not_taken():
    generator, numbers, is_noisy = np.random.default_rng(), itertools.count(), False
    return lambda: generator.random() + next(numbers) + time.time() if is_noisy else 2


@harmless
def unused_items():
    state = {"scale": 2, "batches": (n for n in range(9)), "queue": queue.SimpleQueue()}
    return lambda: state["scale"]


@harmless
def reporting():
    logger = logging.getLogger("lazytensor's tests")

    def read():
        print("tracing", file=sys.stderr)
        logger.warning("tracing")
        with warnings.catch_warnings(action="ignore"):
            warnings.warn("tracing", stacklevel=1)
        return 2

    return read


@harmless
def seeded_generators():
    return lambda: 2 + int(np.random.default_rng(0).random()) + int(random.Random(0).random())


@harmless
def seeded_random_state():
    seed = 1
    return lambda: np.random.RandomState(0).randint(2, 3) + int(np.random.RandomState(seed).rand())


@harmless
def frozen_dataclass():
    @dataclasses.dataclass(frozen=True)
    class Config:
        scale: int = 1

    config = Config()
    return lambda: repr(config) and dataclasses.replace(config, scale=2).scale


@harmless
def pure_libraries():
    Kind, Pair = enum.Enum("Kind", "ONE TWO"), collections.namedtuple("Pair", "a b")

    def read():
        import heapq

        with np.errstate(all="ignore"):
            ones = np.linspace(1, 1, 3).mean() * np.linalg.det(np.eye(2)) * math.cos(0)
        half = fractions.Fraction(int(re.match(r"\d", "1")[0]), Kind(2).value)
        return ones * Pair(*heapq.nsmallest(2, [4, 5, 6]))._replace(b=0).a * float(half)

    return read


@harmless
def lock():
    held = threading.Lock()

    def read():
        with held:
            return 2

    return read


@harmless
def label_and_settings():
    def read():
        with lt.debug.label("inside"), lt.debug.settings(LT_WINOGRAD=False):
            return 2

    return read


@harmless
def first_import():
    sys.modules.pop("colorsys", None)

    def read():
        import colorsys

        return colorsys.rgb_to_hsv(2, 2, 2)[2]

    return read


@pytest.mark.parametrize("case", HARMLESS, ids=name_of)
def test_a_function_that_uses_nothing_unwatchable_is_replayed(case, counters):
    read = case()
    compiled = lt.compile(lambda x: x * read())
    assert [compiled(lt.ones(())).item() for _ in range(3)] == [2, 2, 2]
    assert counters("lt::multiply") == 1


def test_a_file_is_read_on_every_call(tmp_path):
    path = tmp_path / "scale"
    compiled = lt.compile(lambda x: x * int(path.read_text()))
    for n in (1, 2):
        path.write_text(str(n))
        with pytest.warns(RuntimeWarning, match="calls _?io.open"):
            assert compiled(lt.ones(())).item() == n


def test_a_seed_of_numpy_is_set_by_every_call():
    @lt.compile
    def draw(x):
        np.random.seed(0)
        return x * np.random.rand()

    after = set()
    with warnings.catch_warnings(action="ignore"):
        for _ in range(3):
            draw(lt.ones(())), draw(lt.ones(()))
            after.add(np.random.rand())
    assert len(after) == 1


def test_each_thread_has_its_own_local_state():
    local, results = threading.local(), []
    compiled = lt.compile(lambda x: x * local.scale)

    def work(scale):
        local.scale = scale
        results.append(compiled(lt.ones(())).item())

    work(1)
    thread = threading.Thread(target=work, args=(2,))
    thread.start()
    thread.join()
    assert results == [1, 2]


def test_a_capture_does_not_keep_a_weakly_held_object_alive():
    reference = weakref.ref(box := Box(2))
    compiled = lt.compile(lambda x: x * reference().scale if reference() else x)
    assert compiled(lt.ones(())).item() == 2
    del box
    assert compiled(lt.ones(())).item() == 1


def test_an_object_that_the_function_puts_in_a_cache_is_watched():
    get = functools.cache(Box)

    @lt.compile
    def counting(x):
        get().scale += 1
        return x * get().scale

    with warnings.catch_warnings(action="ignore"):
        assert [counting(lt.ones(())).item() for _ in range(3)] == [2, 3, 4]


def test_a_tensor_that_is_only_stored_in_a_global_is_stored_by_every_call(monkeypatch):
    @lt.compile
    def remember(x):
        global SCALE
        SCALE = x * 2

    monkeypatch.setitem(globals(), "SCALE", 1)
    for n in (1, 2):
        with pytest.warns(RuntimeWarning, match=r"changed Python state \(SCALE "):
            remember(lt.asarray(n))
        assert SCALE.item() == 2 * n


def test_a_setting_that_a_program_depends_on_is_watched(counters):
    compiled = lt.compile(lambda x: x * 2)
    for is_on in (True, False, True, False):
        with lt.debug.settings(LT_WINOGRAD=is_on):
            compiled(lt.ones(()))
    assert counters("lt::multiply") == 2


def test_a_profiler_goes_on_after_a_capture():
    with cProfile.Profile() as profile:
        lt.compile(lambda x: x * 2)(lt.ones(()))
        name_of(name_of)
    assert name_of.__code__ in [entry.code for entry in profile.getstats()]


def test_a_function_that_removes_the_profile_hook_runs_every_time():
    with pytest.warns(RuntimeWarning, match="could not be kept"):
        lt.compile(lambda x: sys.setprofile(None) or x)(lt.ones(()))
