from .agents.agent import Agent as Agent
from .calls.players.model import Model as Model
from .calls.players.renderers import ImageModel as ImageModel
from .consoles import console as console
from .council.config.crew import crew as crew
from .council.council import Council as Council
from .council.handover.hand_over import hand_over as hand_over
from .council.replay import replay as replay
from .errors import FilmlogError as FilmlogError, FilmlogWarning as FilmlogWarning
from .labelling import label as label, labels as labels
from .loading import example as example, load as load, loads as loads
from .log import Event as Event, Log as Log, create as create
from .log.export import export as export
from .log.fork import fork as fork
from .log.verify import verify as verify
from .projections.calls import calls as calls, critics as critics
from .projections.causes import bundle as bundle, effects as effects, why as why
from .projections.checks import checks as checks
from .projections.comparison import compare as compare
from .projections.costs import cap_cost as cap_cost
from .projections.event_table import events as events
from .projections.flag_costs import flag_cost as flag_cost
from .projections.ledger import ledger as ledger
from .projections.state import project as project
from .projections.tables import (
    artifacts as artifacts,
    blame as blame,
    convergence as convergence,
    dailies as dailies,
    failures as failures,
    gates as gates,
    last_seen as last_seen,
    locks as locks,
    open_asks as open_asks,
    open_flags as open_flags,
    pending_offers as pending_offers,
    render_sheet as render_sheet,
    unreviewed_guesses as unreviewed_guesses,
    unwritten as unwritten,
    versions as versions,
)
from .studies.attribution.attribute import attribute as attribute
from .studies.reask.reask import reask as reask
from .studies.scoring.contrast import contrast as contrast
from .studies.scoring.judge import judge as judge
from .studies.scoring.scores import score as score
from .studies.sweeps.sweep import sweep as sweep
from .studies.tables.runs import runs as runs
from .studies.tables.scan import scan as scan
from .views import charts as charts
from .views.report import report as report
from .views.widgets.inspector import inspector as inspector

__version__: str
