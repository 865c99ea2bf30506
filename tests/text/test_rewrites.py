"""Every declared rewrite is held to its own sample."""

import re

import pytest

from logbridge import ReadOptions
from logbridge.readers.text import observe
from logbridge.readers.text.notation import notate, regex
from logbridge.readers.text.numbers import mask
from logbridge.readers.text.spellings import SPELLINGS

each_rewrite = pytest.mark.parametrize("rule", SPELLINGS, ids=lambda rule: rule.sample)


@each_rewrite
def test_a_rewrite_changes_its_sample(rule):
    template = notate(mask(rule.sample.encode()).templates[0])

    assert any(word in template.lower() for word in rule.needs.split())
    assert regex(rule.pattern).sub(rule.replacement, template) != template


@each_rewrite
def test_a_sample_reads_as_declared(rule):
    [records] = observe([rule.sample + "\n"], ReadOptions(), None).records

    slots = [(field.name, field.values.item()) for field in records.fields]
    assert slots == [(name, float(value)) for name, value in re.findall(r" ?([^=]*)=(\S+)", rule.reads_as)]
