"""One fabric in every form that --fabric reads: n1 to n6 on three leaves."""

import json

LEAVES = {"leaf1": ["n1", "n2"], "leaf2": ["n3", "n4"], "leaf3": ["n5", "n6"]}


def ibnetdiscover(leaves, uplinks=None, slow=()):
    """`leaves` has each leaf's adapters, as in "n1 mlx5_0". By default, each has two uplinks."""
    guids = {name: f"{0xABC000 + number:016x}" for number, name in enumerate([*leaves, "spine"])}
    links = [leaf for leaf in leaves for _ in range((uplinks or {}).get(leaf, 2))]

    def heading(name):
        return f'\nSwitch\t65 "S-{guids[name]}"\t\t# "MF0;{name}:MQM9700/U1" enhanced port 0 lid 3 lmc 0\n'

    def to_switch(port, name):
        return f'[{port}]\t"S-{guids[name]}"[1]\t\t# "MF0;{name}:MQM9700/U1" lid 9 4xNDR\n'

    text, count = "# Topology file\n", 0
    for leaf, adapters in leaves.items():
        text += heading(leaf)
        for port, adapter in enumerate(adapters, 1):
            count += 1
            rate = "2xNDR" if adapter in slow else "4xNDR"
            text += f'[{port}]\t"H-{count:016x}"[1]({count:x}) \t\t# "{adapter}" lid {count} {rate}\n'
        text += "".join(to_switch(33 + port, "spine") for port in range(links.count(leaf)))
    return text + heading("spine") + "".join(to_switch(port, leaf) for port, leaf in enumerate(links, 1))


FORMS = {
    "topology.conf": "# racks\nSwitchName=leaf1 Nodes=n[1-2]\n"
    "switchname=leaf2 \\\n  nodes=n3,n4 LinkSpeed=400\n"
    'SwitchName=leaf3 Nodes="n[5-6]"  # new\nSwitchName=spine Switches=leaf[1-3]\n',
    "blocks.conf": "".join(f"BlockName={leaf} Nodes={','.join(own)}\n" for leaf, own in LEAVES.items())
    + "BlockSizes=2\n",
    "scontrol.txt": "".join(
        f"SwitchName={leaf} Level=0 LinkSpeed=1 Nodes={','.join(own)}\n" for leaf, own in LEAVES.items()
    )
    + "SwitchName=spine Level=1 LinkSpeed=1 Nodes=n[1-6] Switches=leaf[1-3]\n",
    "topology.yaml": "---\n- topology: none\n  flat: true\n- topology: racks\n  tree:\n    switches:\n"
    "      - switch: spine\n        children: leaf[1-3]\n"
    + "".join(f"      - switch: {leaf}\n        nodes: {','.join(own)}\n" for leaf, own in LEAVES.items()),
    "nodes.json": json.dumps(
        {
            "kind": "List",
            "items": [
                {"metadata": {"name": host, "labels": {"network.topology.nvidia.com/leaf": leaf}}}
                for leaf, own in LEAVES.items()
                for host in own
            ],
        },
        indent=4,
    ),
    "ibnetdiscover.txt": ibnetdiscover(
        {leaf: [f"{host} mlx5_0" for host in own] for leaf, own in LEAVES.items()}
    ),
}
