"""A file or a folder per model. Checkpoints name these classes as ``ffbench.models.<Class>``."""

from ffbench.models.assimilation.model import Assimilation
from ffbench.models.base import Budget, Model
from ffbench.models.blend.model import Blend
from ffbench.models.boosted.model import Boosted
from ffbench.models.control import Control
from ffbench.models.fieldformer.gamma import FieldFormerGamma
from ffbench.models.fieldformer.mlp import FieldFormerMLP
from ffbench.models.fieldformer.model import FieldFormer
from ffbench.models.forcing import KnownForcing
from ffbench.models.fourier_mlp import FourierMLP
from ffbench.models.gp.model import GaussianProcess
from ffbench.models.hybrid.model import Hybrid
from ffbench.models.idw import InverseDistance
from ffbench.models.imputeformer import ImputeFormer
from ffbench.models.kriging import Kriging
from ffbench.models.linear import Linear
from ffbench.models.mean import Mean
from ffbench.models.network import Network
from ffbench.models.past_covariance import PastCovariance
from ffbench.models.physics_loss import Physics
from ffbench.models.pypots.model import PyPOTS
from ffbench.models.recfno import RecFNO
from ffbench.models.senseiver import Senseiver
from ffbench.models.siren import Siren
from ffbench.models.smoother import Smoother
from ffbench.models.solved import Solved
from ffbench.models.space_time import SpaceTime
from ffbench.models.svgp.model import SVGP
from ffbench.models.var.model import VAR

__all__ = [
    "SVGP",
    "VAR",
    "Assimilation",
    "Blend",
    "Boosted",
    "Budget",
    "Control",
    "FieldFormer",
    "FieldFormerGamma",
    "FieldFormerMLP",
    "FourierMLP",
    "GaussianProcess",
    "Hybrid",
    "ImputeFormer",
    "InverseDistance",
    "KnownForcing",
    "Kriging",
    "Linear",
    "Mean",
    "Model",
    "Network",
    "PastCovariance",
    "Physics",
    "PyPOTS",
    "RecFNO",
    "Senseiver",
    "Siren",
    "Smoother",
    "Solved",
    "SpaceTime",
]
