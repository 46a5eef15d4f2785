"""Where the user's conda, mamba or pixi gets conda-forge from."""

import os
from pathlib import Path
from typing import Any

import yaml

CHANNEL = "conda-forge"


def _configuration_files() -> list[Path]:
    """In conda's order: a later file overrides an earlier one."""
    home, variable = Path.home(), os.environ.get
    folders = ["/etc/conda", "/var/lib/conda", "C:/ProgramData/conda", variable("CONDA_ROOT")]
    if program := variable("CONDA_EXE"):
        folders.append(str(Path(program).parent.parent))
    folders += [variable("MAMBA_ROOT_PREFIX"), f"{variable('XDG_CONFIG_HOME', home / '.config')}/conda"]
    folders += [str(home / ".conda"), str(home), variable("CONDA_PREFIX")]
    files = []
    for folder in map(Path, filter(None, folders)):
        files += [folder / ".condarc", folder / "condarc", *sorted(folder.glob("condarc.d/*.y*ml"))]
        files.append(folder / ".mambarc")
    files += [Path(file) for file in (variable("CONDARC"), variable("MAMBARC")) if file]
    return [file for file in files if os.access(file, os.R_OK) and file.is_file()]


def _settings() -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for file in _configuration_files():
        for key, value in (yaml.safe_load(file.read_bytes()) or {}).items():
            earlier = settings.get(key)
            if isinstance(earlier, dict) and isinstance(value, dict):
                value = earlier | value
            elif isinstance(earlier, list) and isinstance(value, list):
                value = value + earlier
            settings[key] = value or earlier
    for prefix in ("CONDA", "MAMBA"):
        if alias := os.environ.get(f"{prefix}_CHANNEL_ALIAS"):
            settings["channel_alias"] = alias
        if channels := os.environ.get(f"{prefix}_CHANNELS"):
            settings["channels"] = [*channels.split(","), *(settings.get("channels") or [])]
    return {key: value for key, value in settings.items() if value}


def channel_address() -> str:
    """The address of the user's mirror, or the channel's name if there is none."""
    from rattler import Config

    settings, of_pixi = _settings(), Config.load_from_default_locations("pixi").mirrors
    listed = [*settings.get("channels", []), *settings.get("default_channels", [])]
    custom, alias = settings.get("custom_channels", {}).get(CHANNEL), settings.get("channel_alias")
    addresses = [
        *settings.get("mirrored_channels", {}).get(CHANNEL, []),
        *settings.get("custom_multichannels", {}).get(CHANNEL, []),
        *(channel for channel in listed if "://" in channel and CHANNEL in channel),
        *(f"{server.rstrip('/')}/{CHANNEL}" for server in (custom, alias) if server),
        *(mirrors[0] for channel, mirrors in of_pixi.items() if channel.rstrip("/").endswith(CHANNEL)),
    ]
    return os.path.expandvars(addresses[0]) if addresses else CHANNEL
