"""Which terms each model of a ladder has. Only this module spells a model's name, or reads one."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

from prsladder import arguments
from prsladder.errors import InputError

BASE = "base"
SEPARATOR = "+"
MAX_BLOCKS = 50  # scores, and again blocks of covariates
MAX_SUBSET_BLOCKS = 8
MAX_MODELS = 2**MAX_SUBSET_BLOCKS
_FEW_MODELS = 8


@dataclass(frozen=True)
class Block:
    """Variables that enter a model together: one score, or a named set of covariates."""

    name: str
    variables: tuple[str, ...]
    is_score: bool = False

    @classmethod
    def of_score(cls, name: str) -> "Block":
        return cls(name, (name,), is_score=True)


@dataclass(frozen=True)
class ModelSpec:
    """The blocks that a model adds to the age and the covariates which every model has."""

    blocks: tuple[Block, ...] = ()

    @property
    def name(self) -> str:
        return join_names(block.name for block in self.blocks) or BASE

    @property
    def scores(self) -> list[str]:
        return [block.name for block in self.blocks if block.is_score]

    @property
    def variables(self) -> list[str]:
        return [variable for block in self.blocks for variable in block.variables]

    def without(self, names: Collection[str]) -> "ModelSpec":
        return ModelSpec(tuple(block for block in self.blocks if block.name not in names))

    def added_to(self, other: "ModelSpec") -> "ModelSpec":
        """The blocks of this model that the other lacks."""
        return self.without([block.name for block in other.blocks])

    def is_nested_in(self, other: "ModelSpec") -> bool:
        return set(self.blocks) < set(other.blocks)


@dataclass(frozen=True)
class LadderSpec:
    """The models of a ladder, in the order in which its tables list them."""

    blocks: tuple[Block, ...]
    models: tuple[ModelSpec, ...]

    @classmethod
    def all_subsets(cls, blocks: Iterable[Block]) -> "LadderSpec":
        """By size, and then in the order of the blocks."""
        blocks = tuple(blocks)
        subsets = (subset for size in range(len(blocks) + 1) for subset in combinations(blocks, size))
        return cls(blocks, tuple(map(ModelSpec, subsets)))

    @classmethod
    def of_names(cls, blocks: Iterable[Block], names: Iterable[str]) -> "LadderSpec":
        empty = cls(tuple(blocks), ())
        return cls(empty.blocks, tuple(dict.fromkeys(map(empty.parse, names))))

    @classmethod
    def chosen(
        cls, blocks: Iterable[Block], models: Any, subsets_up_to: int, also: Iterable[str] = ()
    ) -> "LadderSpec":
        """The ladder of `models`: "all", names, or None. The base, the full model and those of `also` are in it.

        None gives all subsets of up to `subsets_up_to` blocks; of more, each block alone and all but each.
        """
        empty = cls(tuple(blocks), ())
        blocks, typed = empty.blocks, arguments.listed(models)
        if max(n_scores := len(empty.scores), len(blocks) - n_scores) > MAX_BLOCKS:
            raise InputError(
                f"A ladder takes at most {MAX_BLOCKS} scores, and as many blocks. Screen them first."
            )
        if (isinstance(models, str) and models == "all") or (models is None and len(blocks) <= subsets_up_to):
            if len(blocks) > MAX_SUBSET_BLOCKS:
                raise InputError(
                    f"All subsets of {len(blocks)} scores and blocks are more than the limit of {MAX_MODELS} "
                    "models. List the `models` that matter, or leave `models` out."
                )
            return cls.all_subsets(blocks)
        if models is None:
            wanted = [ModelSpec((block,)) for block in blocks] + [
                empty.full.without([b.name]) for b in blocks
            ]
        else:
            wanted = [empty.parse(arguments.text("models", name)) for name in typed]
        listed = list(dict.fromkeys([empty.base, *wanted, *map(empty.parse, also)]))
        if models is None:
            listed.sort(key=lambda model: (len(model.blocks), [*map(blocks.index, model.blocks)]))
        if len(found := tuple(dict.fromkeys([*listed, empty.full]))) > MAX_MODELS:
            raise InputError(f"`models` has {len(found)} models, and the limit is {MAX_MODELS}.")
        return cls(blocks, found)

    def __iter__(self) -> Iterator[ModelSpec]:
        return iter(self.models)

    @property
    def names(self) -> list[str]:
        return [model.name for model in self.models]

    @property
    def scores(self) -> list[str]:
        return self.full.scores

    @property
    def base(self) -> ModelSpec:
        return ModelSpec()

    @property
    def full(self) -> ModelSpec:
        """The model with every block."""
        return ModelSpec(self.blocks)

    @property
    def covariate_blocks(self) -> dict[str, list[str]]:
        return {block.name: list(block.variables) for block in self.blocks if not block.is_score}

    @property
    def is_all_subsets_of_scores(self) -> bool:
        complete = not self.covariate_blocks and len(self.models) == 2 ** len(self.blocks)
        return complete and self == self.all_subsets(self.blocks)

    @cached_property
    def _by_name(self) -> dict[str, ModelSpec]:
        return {model.name: model for model in self}

    def parse(self, name: str) -> ModelSpec:
        """The model of a name, whose blocks may be typed in any order."""
        if name in self._by_name:
            return self._by_name[name]
        typed = split_name(name)
        known = [block.name for block in self.blocks]
        typed = [part if part in known else part.strip() for part in typed]
        for part in typed:
            arguments.choice("each part of a model's name", part, known)
        if len(set(typed)) < len(typed):
            raise InputError(f"The model '{name}' names a part twice. Give each once.")
        return ModelSpec(tuple(block for block in self.blocks if block.name in typed))

    def main_names(self, also: Collection[str]) -> list[str]:
        """The models that a large ladder leads with: the base, each block alone, the full model, and `also`."""
        few = len(self.models) < _FEW_MODELS
        return [m.name for m in self if few or len(m.blocks) <= 1 or m == self.full or m.name in also]

    def own_model(self, score: str) -> str:
        """The model of a score alone or, if the ladder lacks that, the full one."""
        return score if score in self._by_name else self.full.name

    def keeping(self, names: Collection[str]) -> "LadderSpec":
        return LadderSpec(self.blocks, tuple(model for model in self if model.name in names))

    def without_variables(self, variables: Collection[str]) -> "LadderSpec":
        """The same models, whose blocks no longer hold these covariates."""
        less = {
            b: replace(b, variables=tuple(v for v in b.variables if v not in variables)) for b in self.blocks
        }
        return LadderSpec(
            tuple(less.values()), tuple(ModelSpec(tuple(less[b] for b in m.blocks)) for m in self)
        )

    def left_out_of(self, model: ModelSpec) -> list[str]:
        """The variables of the blocks that a model lacks."""
        return self.full.added_to(model).variables

    def is_nested(self, full: str, reduced: str) -> bool:
        return self.parse(reduced).is_nested_in(self.parse(full))

    def nested_pairs(self) -> list[tuple[str, str]]:
        """The names of every (full, reduced) pair that a likelihood-ratio test can compare."""
        return [(full.name, reduced.name) for full in self for reduced in self if reduced.is_nested_in(full)]

    def first_and_last_pairs(self) -> list[tuple[str, str]]:
        """What each block adds to the base, what all add together, and what each block and the scores add last."""
        pairs = [(ModelSpec((block,)), self.base) for block in self.blocks]
        pairs += [(self.full, self.base), *((self.full, self.full.without([b.name])) for b in self.blocks)]
        pairs.append((self.full, self.full.without(self.scores)))
        fitted = set(self.models)
        return list(dict.fromkeys((a.name, b.name) for a, b in pairs if a in fitted and b in fitted))


def blocks_of(
    scores: Iterable[str], covariate_blocks: Mapping[str, Sequence[str]] | None = None
) -> list[Block]:
    """Blocks of covariates come first, as in the name `clinical+onset`."""
    blocks = [Block(name, tuple(variables)) for name, variables in (covariate_blocks or {}).items()]
    return [*blocks, *map(Block.of_score, scores)]


def checked_blocks(blocks: Any, scores: Sequence[str], covariates: Collection[str]) -> dict[str, list[str]]:
    """Blocks of covariates by name. No covariate is in two of them."""
    checked: dict[str, list[str]] = {}
    for name, variables in arguments.mapping("blocks", blocks).items():
        if not can_name_a_block(arguments.text("blocks", name)) or name in scores:
            raise InputError(
                f"'{name}' cannot name a block: it holds a '+', or is 'base' or a score. Rename it."
            )
        checked[name] = []
        for variable in arguments.listed(variables):
            arguments.choice(f"each covariate of the block '{name}'", variable, covariates)
            if any(variable in others for others in checked.values()):
                raise InputError(f"The covariate '{variable}' is in `blocks` twice. Give it once.")
            checked[name].append(variable)
    return checked


def join_names(names: Iterable[str]) -> str:
    return SEPARATOR.join(names)


def split_name(name: str) -> list[str]:
    """The names of a model's blocks, for one who has the name and no ladder. The base has none."""
    return [] if name == BASE else name.split(SEPARATOR)


def can_name_a_block(name: str) -> bool:
    return name != BASE and SEPARATOR not in name
