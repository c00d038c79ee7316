"""The importer's short cuts give what the long way does, and its work grows with the code."""

import pytest

from musair.cpp.importer import prepare, simplify
from musair.cpp.importer.llvm.instructions import BodyReader
from musair.driver.build import import_musa
from musair.upstream.snapshot import take_snapshot

from support.paths import DATA
from support.sampling import sweep_only

pytestmark = pytest.mark.cpp


@pytest.mark.parametrize("name", ["objects", sweep_only("language")])
def test_common_lines_are_read_as_token_by_token(name, monkeypatch):
    def by_tokens(definition, *, in_place=False):
        return BodyReader(definition).read(in_place)

    quick = take_snapshot(import_musa(DATA / "cpp" / f"{name}.mu"))
    monkeypatch.setattr(prepare, "read_function", by_tokens)
    assert take_snapshot(import_musa(DATA / "cpp" / f"{name}.mu")) == quick


@pytest.fixture
def folds(tmp_path, monkeypatch):
    """Imports a source, and counts the values that are visited."""
    fold, visited = simplify.fold, []
    monkeypatch.setattr(simplify, "fold", lambda *given: visited.append(1) or fold(*given))

    def count(text, depth):
        visited.clear()
        (tmp_path / "k.mu").write_text(text)
        import_musa(tmp_path / "k.mu", flags=[f"-DDEPTH={depth}"])
        return len(visited)

    return count


@pytest.mark.parametrize("qualifier", ["__forceinline__", "inline"])
def test_a_chain_of_inlined_calls_costs_its_length(qualifier, folds):
    text = f"""
    template <int N> __device__ {qualifier} void step(int (&row)[4], int n) {{
      if constexpr (N > 0) if (n > N) {{
        step<N - 1>(row, n);
        for (int i = 0; i < n; ++i) row[i % 4] ^= N;
      }}
    }}
    __global__ void k(int* p, int n) {{ int row[4] = {{}}; step<DEPTH>(row, n); *p = row[0]; }}"""
    assert folds(text, 160) < 5 * folds(text, 40)


def test_calls_in_branches_that_fold_do_not_multiply(folds):
    text = """
    template <int N> __device__ __forceinline__ int pick(int bits, int x) {
      if constexpr (N == 0) return x;
      else if (bits >> N & 1) return pick<N - 1>(bits, x + 1);
      else return pick<N - 1>(bits, x * 3);
    }
    __global__ void k(int* out) { *out = pick<DEPTH>(0x2aaaaaaa, *out); }"""
    assert folds(text, 20) < 100_000
