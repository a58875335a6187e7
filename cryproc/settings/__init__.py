"""Every setting, validated; one module for each table of the TOML file."""

from pydantic import Field

from cryproc.settings.cluster import ClusterSettings
from cryproc.settings.coro import CoroSettings
from cryproc.settings.features import FeatureSettings
from cryproc.settings.hmm import HmmSettings
from cryproc.settings.labels import LabelSettings
from cryproc.settings.lstm import LstmSettings
from cryproc.settings.measures import MeasureSettings
from cryproc.settings.prolongations import ProlongationSettings
from cryproc.settings.s3 import S3Settings
from cryproc.settings.section import Section
from cryproc.settings.training import TrainingSettings


class Settings(Section):
    """The whole settings file."""

    labels: LabelSettings = Field(default_factory=LabelSettings)
    features: FeatureSettings = Field(default_factory=FeatureSettings)
    training: TrainingSettings = Field(default_factory=TrainingSettings)
    lstm: LstmSettings = Field(default_factory=LstmSettings)
    hmm: HmmSettings = Field(default_factory=HmmSettings)
    coro: CoroSettings = Field(default_factory=CoroSettings)
    prolongations: ProlongationSettings = Field(default_factory=ProlongationSettings)
    measures: MeasureSettings = Field(default_factory=MeasureSettings)
    input: S3Settings = Field(default_factory=S3Settings)
    store: S3Settings = Field(default_factory=S3Settings)
    cluster: ClusterSettings = Field(default_factory=ClusterSettings)
