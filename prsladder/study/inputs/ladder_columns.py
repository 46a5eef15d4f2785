"""The columns that only the hazard ratios need: strata, clusters and sampling weights. And the numbers for bands."""

from typing import Any

import numpy as np
import pandas as pd

from prsladder.errors import DataError
from prsladder.study.inputs.files.categories import as_categories
from prsladder.study.inputs.files.ids import whole_numbers
from prsladder.study.inputs.files.numbers import as_numbers
from prsladder.study.inputs.files.source import plain_name
from prsladder.study.inputs.files.table import InputTable, open_source
from prsladder.study.inputs.follow_up import FollowUp
from prsladder.study.inputs.joined import Joined
from prsladder.study.inputs.variables import BANDED_AGES, Variables
from prsladder.study.plan import limits
from prsladder.study.plan.ladder_keys import RelatedPairs, band_name
from prsladder.study.plan.mapping import DataFile

# KING and UK Biobank; PLINK; All of Us.
ID_COLUMNS = [("id1", "id2"), ("iid1", "iid2"), ("i.s", "j.s")]
# A table may list unrelated pairs too. These are the least values of relatives of the third degree.
RELATED_FROM = {"kinship": 2**-4.5, "kin": 2**-4.5, "pi_hat": 2**-3.5}


def read_ladder_columns(variables: Variables, joined: Joined) -> dict[str, np.ndarray]:
    """The arguments `strata`, `cluster` and `weights` of `fit_ladder`, for the persons of `joined`."""
    found, named = {}, variables.ladder
    if column := named.get("strata"):
        found["strata"] = as_categories(
            joined.column(column), variables.levels.get(column, {}), limits.STRATA
        ).codes
    if column := named.get("cluster"):
        codes = joined.column(column).factorized()[0]
        found["cluster"] = np.where(codes < 0, np.nan, codes)
    elif (
        isinstance(pairs := variables.parameters.ladder.cluster, RelatedPairs)
        and not variables.parameters.model
    ):
        from prsladder.models.options import families

        found["cluster"] = families(pd.Series(joined.all_ids.to_pandas()), related_pairs(pairs))[joined.rows]
    if column := named.get("weights"):
        found["weights"] = joined.numbers(column)
    for key, column in named.items():
        if joined.column(column).blank.all():
            raise DataError(
                f"{joined.where(column)} has no value for any person. Give `ladder.{key}` another column."
            )
    return found


def read_bands(variables: Variables, joined: Joined, follow_up: FollowUp) -> dict[str, pd.Categorical]:
    if not variables.parameters.bands:
        return {}
    from prsladder.models.subgroups import bands_of

    def numbers(name: str) -> Any:
        if name in BANDED_AGES:
            return follow_up.ages[BANDED_AGES[name]]
        column = variables.bands[name]
        return follow_up.birth_year if column not in joined else joined.numbers(column)

    return {
        band_name(name): bands_of(numbers(name), cuts) for name, cuts in variables.parameters.bands.items()
    }


def related_pairs(pairs: RelatedPairs) -> pd.DataFrame:
    spec = DataFile(file=pairs.file)
    source = open_source(spec, [*(name for pair in ID_COLUMNS for name in pair), *RELATED_FROM])
    header = [plain_name(name) for name in source.header]
    ids = next((pair for pair in ID_COLUMNS if set(pair) <= set(header)), None)
    if ids is None:
        raise DataError(
            f"'{spec.file.name}', the table of `ladder.cluster`, needs the columns ID1 and ID2, or IID1 and IID2."
        )
    table, measures = (
        InputTable(spec, source, header.index(ids[0])),
        [m for m in RELATED_FROM if m in header][:1],
    )
    cells = table.read([header.index(name) for name in (ids[1], *measures)])
    found = pd.DataFrame(
        {name: whole_numbers(column).to_pandas() for name, column in zip(ids, cells, strict=False)}
    )
    for measure in measures:
        found = found[
            as_numbers(table.column(header.index(measure), cells[2], cells)) >= RELATED_FROM[measure]
        ]
    return found
