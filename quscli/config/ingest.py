"""The `ingest` section of a study file."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from quscli.core.acquisition import Acquisition
from quscli.core.settings import Settings, one_or_many
from quscli.dsp.quality import Limits
from quscli.readers.rois import Box


class PhantomSection(Settings):
    file: Path | None = None
    """The reference phantom's RF, for scans that name none of their own."""
    attenuation_db_cm_mhz: Annotated[float, Field(ge=0, le=3)]
    """The phantom's attenuation, one way."""
    acquisition: Acquisition = Acquisition()
    """Whatever differs from the scans' acquisition, such as `tgc` or `variable`."""


class Ingest(Settings):
    scans: Path | None = None
    """The scan table: `patient`, `file`; optionally `scan`, `visit`, `roi`, `phantom` and any acquisition key."""
    patients: Path | None = None
    """The patient table: `patient` (and `visit`), then labels and clinical values."""
    acquisition: Acquisition = Acquisition()
    """What the scan files do not say."""
    roi_folder: Path | None = None
    """A folder of outlines or masks, each named like its scan's picture, for rows that name no `roi`."""
    roi: Annotated[Box | None, BeforeValidator(lambda roi: {} if str(roi).lower() == "whole" else roi)] = None
    """The ROI of scans that have no ROI file: a box, or `whole`."""
    phantom: PhantomSection | None = None
    """The reference phantom."""
    limits: Limits = Limits()
    """The faults at which a scan fails."""
    exclude: Annotated[tuple[str, ...], one_or_many] = ()
    """Patients left out on purpose."""
