"""Which terms each model of a ladder has. Only this module spells a model's name, or reads one."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from prsladder import arguments
from prsladder.errors import InputError

BASE = "base"
SEPARATOR = "+"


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

    def parse(self, name: str) -> ModelSpec:
        """The model of a name, whose blocks may be typed in any order."""
        typed = split_name(name)
        for part in typed:
            arguments.choice("each part of a model's name", part, [block.name for block in self.blocks])
        if len(set(typed)) < len(typed):
            raise InputError(f"The model '{name}' names a part twice. Give each once.")
        return ModelSpec(tuple(block for block in self.blocks if block.name in typed))

    def keeping(self, names: Collection[str]) -> "LadderSpec":
        return LadderSpec(self.blocks, tuple(model for model in self if model.name in names))

    def left_out_of(self, model: ModelSpec) -> list[str]:
        """The variables of the blocks that a model lacks."""
        return self.full.added_to(model).variables

    def is_nested(self, full: str, reduced: str) -> bool:
        return self.parse(reduced).is_nested_in(self.parse(full))

    def nested_pairs(self) -> list[tuple[str, str]]:
        """The names of every (full, reduced) pair that a likelihood-ratio test can compare."""
        return [(full.name, reduced.name) for full in self for reduced in self if reduced.is_nested_in(full)]

    def first_and_last_pairs(self) -> list[tuple[str, str]]:
        """What each block adds to the base, what all add together, and what each adds to all the others."""
        pairs = [(ModelSpec((block,)), self.base) for block in self.blocks]
        pairs += [(self.full, self.base), *((self.full, self.full.without([b.name])) for b in self.blocks)]
        fitted = set(self.models)
        return list(dict.fromkeys((a.name, b.name) for a, b in pairs if a in fitted and b in fitted))


def blocks_of(
    scores: Iterable[str], covariate_blocks: Mapping[str, Sequence[str]] | None = None
) -> list[Block]:
    """Blocks of covariates come first, as in the name `clinical+onset`."""
    blocks = [Block(name, tuple(variables)) for name, variables in (covariate_blocks or {}).items()]
    return [*blocks, *map(Block.of_score, scores)]


def join_names(names: Iterable[str]) -> str:
    return SEPARATOR.join(names)


def split_name(name: str) -> list[str]:
    """The names of a model's blocks, for one who has the name and no ladder. The base has none."""
    return [] if name == BASE else name.split(SEPARATOR)


def can_name_a_block(name: str) -> bool:
    return name != BASE and SEPARATOR not in name
