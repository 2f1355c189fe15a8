"""Ways to link RKE1's snapshot folder: whether a restore works, and the commands. R is the root, and S the folder."""

ARRANGEMENTS = {
    "a folder": (True, "mkdir -p $S"),
    "/opt/rke is a link": (True, "mkdir -p $R/data/etcd-snapshots; ln -s $R/data $R/opt/rke"),
    "relative, inside": (True, "mkdir -p $R/opt/rke/in; ln -s in $S"),
    "absolute, inside": (True, "mkdir -p $R/opt/rke/in; ln -s $R/opt/rke/in/ $S"),
    "out and back in": (True, "mkdir -p $R/opt/rke/in; ln -s ../rke/in $S"),
    "absolute, through a linked /opt/rke": (
        True,
        "mkdir -p $R/data/in; ln -s $R/data $R/opt/rke; ln -s $R/opt/rke/in $S",
    ),
    "absolute, outside": (False, "mkdir -p $R/opt/rke $R/data; ln -s $R/data $S"),
    "relative, outside": (False, "mkdir -p $R/opt/rke $R/opt/rke2; ln -s ../rke2 $S"),
    "the real path of /opt/rke": (False, "mkdir -p $R/data/in; ln -s $R/data $R/opt/rke; ln -s $R/data/in $S"),
    "outside at the second hop": (
        False,
        "mkdir -p $R/opt/rke $R/data/in; ln -s $R/data $R/opt/rke/hop; ln -s hop/in $S",
    ),
    "back in through an outside link": (False, "mkdir -p $R/opt/rke/in; ln -s $R/opt/rke/in $R/hop; ln -s $R/hop $S"),
}


def arrange(name, root):
    """A shell script, which leaves a file `probe` in the folder."""
    return f"set -e; R={root}; S=$R/opt/rke/etcd-snapshots; mkdir -p $R/opt; {ARRANGEMENTS[name][1]}; touch $S/probe"
