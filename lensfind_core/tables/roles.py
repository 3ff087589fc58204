"""The usual names of the columns that lensfind looks for."""

import re

from lensfind_core.errors import LensfindError

# For each role, its names in order of preference, as `plain` spells them.
ROLES = {
    role: tuple(names.split())
    for role, names in {
        "id": "id ids objectid objid sourceid cutoutid imageid galaxyid candidateid targetid "
        "kidsid coaddobjectid idstr name objectname filename file image identifier designation "
        "object number seqnr",
        "ra": "ra radeg raj2000 alphaj2000 rightascension raicrs alphawinj2000 coordra ramean "
        "objectra targetra alpha alphasky rahours rahour rahr rahms rarad",
        "dec": "dec decdeg decj2000 dej2000 deltaj2000 declination deicrs decicrs deltawinj2000 "
        "coorddec decmean objectdec targetdec dedeg decl de delta deltasky decdms decrad",
        "x": "ximage xwinimage",
        "y": "yimage ywinimage",
        "label": "islens lens label labels truth islensed lensed class target nosource",
        "score": "score scores avgscores avgscore plens lensscore probability prob prediction "
        "pred confidence cnnscore svmscore p",
        "grade": "grade meangrade expertgrade",
        "radius": "einsteinradiusarcsec einsteinradius thetae thetaearcsec rein reinstein "
        "thetaein θe θein thetaearcmin thetaemas thetaedeg thetaerad "
        "einsteinradiusarcmin einsteinradiusmas einsteinradiusdeg einsteinarea einarea",
        "object": "objectid objid objectname oid",
        "is_real": "isreal real realbogus",
        "is_star": "isstar star",
        "kind": "kind artifactkind artifacttype artifact type",
        "seeing": "seeing seeingarcsec seeingfwhm psffwhm fwhmpsf",
        "state": "state",
        "trained_on": "trainedon",
    }.items()
}
KNOWN_NAMES = frozenset(name for names in ROLES.values() for name in names) - {
    "kind",
    "type",
    "real",
    "star",
    "artifact",
}


def plain(name: str) -> str:
    """Return a column's name without its case, punctuation or unit: ``RA [deg]`` gives ``ra``."""
    return re.sub(r"\[.*?\]|\(.*?\)|[\W_]", "", name).casefold()


def role_named(name: str) -> str:
    """Return the role that the user means: ``is_lens`` is the label."""
    if plain(name) in ("object", "objectid"):
        return "object"
    for role, usual in ROLES.items():
        if plain(name) in (plain(role), *usual):
            return role
    raise LensfindError(f"`columns` knows no role {name!r}; use one of {', '.join(ROLES)}.")
