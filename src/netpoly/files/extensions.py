"""The extensions of models' files. A network's names its module in `formats/networks`."""

NETWORK_FORMATS = {
    ".bif": "bif",
    ".xml": "xmlbif",
    ".xmlbif": "xmlbif",
    ".bifxml": "xmlbif",
    ".xbif": "xmlbif",
    ".net": "net",
    ".hugin": "net",
    ".oobn": "oobn",
    ".dne": "dne",
    ".dnet": "dne",
    ".dsc": "dsc",
    ".xdsl": "xdsl",
    ".uai": "uai",
}
BOOLEAN_EXTENSIONS = (".cnf", ".wcnf", ".nnf", ".ac")
SAVED_CIRCUIT = ".npc"
PROGRAM_EXTENSIONS = (".pl", ".plp", ".problog", ".pbl", ".lpad", ".cpl", ".pro", ".prolog")
EVIDENCE_EXTENSIONS = (".ev", ".evidence", *PROGRAM_EXTENSIONS)
MODEL_EXTENSIONS = (*NETWORK_FORMATS, *BOOLEAN_EXTENSIONS, SAVED_CIRCUIT, *PROGRAM_EXTENSIONS)
