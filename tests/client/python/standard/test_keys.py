"""The keys that the standard requires, to read and to assign."""

from typing import Any

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from oracles import SIGNED, arrays, assert_agree, briefly, broadcastable, in_gpuprim, layouts, shapes, specials

from support import Array


@st.composite
def basic_keys(draw: st.DrawFn, a: Array) -> Any:
    """An integer may be an array with no axes."""
    key = draw(hnp.basic_indices(a.shape, allow_newaxis=True))
    parts = key if isinstance(key, tuple) else (key,)
    return tuple(np.array(part, np.int8) if type(part) is int and draw(st.booleans()) else part for part in parts)


@st.composite
def masks(draw: st.DrawFn, a: Array) -> Array:
    """Of the first axes, each of which may also have no elements in the mask."""
    shape = tuple(draw(st.sampled_from([extent] * 4 + [0])) for extent in a.shape[: draw(st.integers(0, a.ndim))])
    return draw(arrays(np.dtype(bool), shape))


@st.composite
def integer_keys(draw: st.DrawFn, a: Array) -> Any:
    if not a.ndim or not a.size:
        return ()
    places = [draw(arrays(SIGNED, shape)) for shape in draw(broadcastable(a.ndim))]
    parts = [np.asarray(some % (2 * extent) - extent) for some, extent in zip(places, a.shape, strict=True)]
    return tuple(part.item() if not part.ndim and draw(st.booleans()) else part for part in parts)


@pytest.mark.parametrize("keys", [basic_keys, masks, integer_keys])
@briefly
@given(arrays(), st.data())
def test_a_key_picks_what_it_does_in_numpy(keys: Any, a: Array, data: st.DataObject) -> None:
    key = data.draw(keys(a))
    assert_agree(data.draw(layouts)(a)[in_gpuprim(key, data.draw(layouts))], a[key])


@pytest.mark.parametrize("keys", [basic_keys, masks])
@briefly
@given(arrays(), st.data())
def test_a_key_assigns_what_it_does_in_numpy(keys: Any, a: Array, data: st.DataObject) -> None:
    key, x = data.draw(keys(a)), data.draw(layouts)(a)
    numbers = st.sampled_from(specials(a.dtype).tolist())
    value = data.draw(numbers | arrays(a.dtype, st.sampled_from([(), np.shape(a[key])])))
    x[in_gpuprim(key)] = in_gpuprim(value)
    a[key] = value
    assert_agree(x, a)


@briefly
@given(arrays(), arrays(np.dtype(bool), shapes(1, side=1)))
def test_a_mask_of_another_shape_is_an_index_error(a: Array, mask: Array) -> None:
    if mask.shape != a.shape[: mask.ndim]:
        with pytest.raises(IndexError):
            in_gpuprim(a)[in_gpuprim(mask)]
