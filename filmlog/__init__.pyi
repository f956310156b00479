from .errors import FilmlogError as FilmlogError, FilmlogWarning as FilmlogWarning
from .loading import example as example, load as load, loads as loads
from .log import (
    Event as Event,
    Log as Log,
    create as create,
    export as export,
    fork as fork,
    verify as verify,
)
from .projections.causes import bundle as bundle, effects as effects, why as why
from .projections.checks import checks as checks
from .projections.costs import ledger as ledger
from .projections.questions import cap_cost as cap_cost, critics as critics, flag_cost as flag_cost
from .projections.rows import events as events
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

__version__: str
from .council.council import Council as Council
from .council.crew import crew as crew
from .council.replay import replay as replay
from .formats.handover import hand_over as hand_over
from .players.model import Model as Model
from .players.renderers import ImageModel as ImageModel
from .projections.comparison import compare as compare
from .studies.runs import runs as runs
from .studies.scan import scan as scan
from .studies.sweep import sweep as sweep
from .views import charts as charts
from .views.console import console as console
from .views.inspector import inspector as inspector
from .views.report import report as report
