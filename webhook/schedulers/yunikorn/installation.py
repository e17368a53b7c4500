"""Finding the ConfigMaps that the scheduler itself reads."""

from webhook.cluster.config_maps import CONFIG_MAP
from webhook.cluster.indexes import index
from webhook.cluster.state import Collection, Lookups, Stored
from webhook.contracts import Context
from webhook.kube.fields import Malformed, dotted
from webhook.model.wording import listed
from webhook.schedulers.yunikorn.config import Config
from webhook.schedulers.yunikorn.config_reading import read_config
from webhook.schedulers.yunikorn.documents import InvalidConfig, setting
from webhook.schedulers.yunikorn.kinds import CONFIG_MAPS
from webhook.structs import Struct, replace

_TRUE = ("1", "t", "T", "true", "TRUE", "True")  # As Go parses a flag.
_NAME_IT = "a GangPolicy can name its namespace in yunikorn.namespace"


class Installation(Struct, frozen=True):
    config: Config | None
    unknown: str = ""  # Why there is none.
    is_refused: bool = False  # There is one, which YuniKorn would not load.


def installation_for(context: Context) -> Installation:
    return find_installation(context.cluster, context.policy.value(CONFIG_MAPS.setting))


def find_installation(cluster: Lookups, stated_namespace: str | None = None) -> Installation:
    trusted = (stated_namespace,) if stated_namespace else CONFIG_MAPS.usual_namespaces
    pairs = [CONFIG_MAPS.refs(each) for each in trusted]
    present = [refs for refs in pairs if any(map(cluster.state.get, refs))]
    if len(present) > 1:
        where = listed(refs[0].namespace for refs in present)
        return Installation(None, f"YuniKorn's ConfigMaps are in each of {where}: {_NAME_IT}")
    if not present:
        why = f"YuniKorn's ConfigMaps are not known in {listed(trusted)}"
        return Installation(None, why if stated_namespace else f"{why}: {_NAME_IT}")
    (refs,) = present
    cluster.consulted.update(refs)  # Both are read again before a denial, even an absent one.
    defaults, configs = map(cluster.state.get, refs)
    return _read(cluster[CONFIG_MAP], defaults, configs)


@index(4)
def _read(config_maps: Collection, defaults: Stored | None, configs: Stored | None) -> Installation:
    stored = [each for each in (defaults, configs) if each]
    maps = [each.field for each in stored]
    try:
        text = setting(maps, f"{setting(maps, 'service.policyGroup') or 'queues'}.yaml")
        if not config_maps.complete and not (configs and (defaults or text)):
            return Installation(None, "only one of YuniKorn's two ConfigMaps is known")
        has_gangs = setting(maps, "service.disableGangScheduling") not in _TRUE
        return Installation(replace(read_config(text), schedules_gangs=has_gangs))
    except Malformed as malformed:
        cause = f"{dotted(malformed.at.path) or 'it'} {malformed}"
    except InvalidConfig as refused:
        cause = str(refused)
    where = stored[0].ref.namespace
    return Installation(None, f"YuniKorn's configuration in {where} is invalid: {cause}", True)
