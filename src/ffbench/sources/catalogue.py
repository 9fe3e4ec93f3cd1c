"""Where each real dataset's files come from, pinned to a commit and a checksum."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RemoteFile:
    """A file's local name, its path on the host, and its SHA-256 or ``git:`` and its git blob hash."""

    name: str
    path: str
    checksum: str


@dataclass(frozen=True)
class Download:
    """A dataset's one-line credit, and its files."""

    credit: str
    files: list[RemoteFile]


def _files(folder: str, checksums: dict[str, str]) -> list[RemoteFile]:
    return [RemoteFile(name, f"{folder}/{name}", checksum) for name, checksum in checksums.items()]


HOST = "https://raw.githubusercontent.com"

_FIELDFORMER = "ankitbha/fieldformer/a4b7bab1b44a9a2c6b80c16ecb8abfb7da0596c7/data"
_DELHI_READINGS = RemoteFile(
    "readings.csv", f"{_FIELDFORMER}/govdata_1H_current.csv", "git:f3546c862de198af9463a70f674448842c419905"
)
_DELHI = _files(
    _FIELDFORMER,
    {
        "govdata_locations.csv": "54a94a5eeef6f4012623e7005b090dd477325dd935fa9dfccb1f048c5b873884",
        "brick_kilns_intensity_80x80.npy": "0bdeee80b07e239fe09d1d56b497bc2a7118892c33c69d5d5c575882a366e01f",
        "industries_intensity_80x80.npy": "e06c91c844d2433d6502168856fb07a166e087fd8f1e8d57223afb3b148efe30",
        "population_density_intensity_80x80.npy": "c1f82520f17cab2ea23eeb5aa2c262c07a98d9e03685a0f0b8ec6b9cc01c064a",
        "traffic_00_intensity_80x80.npy": "85e55e3d7b0b201d3012bf999e7b135cf42a44303a761414c02898aa3dd2fc4f",
        "traffic_06_intensity_80x80.npy": "5c893d6d9d1ae400713a13aedccef11522ff9c69a5ea9498091279c5b13c55d3",
        "traffic_12_intensity_80x80.npy": "6fad2140e6ac796d77e9ea1cfd8f82feab0f3154ca62672cb29e48a8c9117751",
        "traffic_18_intensity_80x80.npy": "7510dde48faf6a7a67792bfcfa446bcd0891cf03e24e32cc235cd9426b3b4333",
    },
)
_AQI36 = _files(
    "LMZZML/PriSTI/8ba37cc1a84cf706e767ae071101b3f02c921c9a/data/pm25/SampleData",
    {
        "pm25_ground.txt": "8f77b738ae4c50621705a308e606e6229564ad7ad20358986bd6031355f0ab5f",
        "pm25_latlng.txt": "a7423dafe4ecdec5ba04b4b6b047a53df1b9c04aed0a2957f1c698761715d7c1",
        "pm25_missing.txt": "3f991eab5bbc5e644e61360e6b71ce45179c86cf650b3bb9a53771d8f9953fe3",
    },
)
_BEIJING = _files(
    "Peiris94-dev/Beijing-Multi-Site-Air-Quality-Analysis/0aa46c055fcca7da49ebac9329435ffe674b74c3",
    {
        "PRSA_Data_Changping_20130301-20170228.csv": "a2e21402a6d95fb7043f87959e6e3dcbecb957aac356a6f8028a85b047c772e7",
        "PRSA_Data_Dongsi_20130301-20170228.csv": "9c0020214425e5ee2a64d42f97a1f632e1d8f6b53ad50edd85a686cc7999f27e",
        "PRSA_Data_Gucheng_20130301-20170228.csv": "10ae48801ea55869fee56a48b885fb1127859c130551888d71673f34216ba951",
        "PRSA_Data_Huairou_20130301-20170228.csv": "812dcbe848b3ba2c2d25731064797bff803c46eb0c602156a1fa044df136dc26",
        "PRSA_Data_Shunyi_20130301-20170228.csv": "520b59e4ead3b0cfe7f1ed673e30275de8441e999db6f413d5172d2277b8c15a",
        "PRSA_Data_Wanliu_20130301-20170228.csv": "0b1a6d754a07f0def2f55434ddfa3870dcd0063b7f766a6f66b6c11bb05a377a",
    },
)
_BEIJING_SITES = _files(
    "BMProjects/DMGENet/3bef32513161f64b61373fd811253bea371926bb/dataset/Beijing_12/location",
    {
        "location.csv": "26632e620af76ecd07de39e284d24aaee9c77d3d4373368e12661b0aaa090392",
    },
)

CATALOGUE = {
    "delhi": Download(
        "The FieldFormer authors' file of CPCB, DPCC and IMD station readings (github.com/ankitbha/fieldformer).",
        [*_DELHI, _DELHI_READINGS],
    ),
    "aqi36": Download("AQI-36 by Yi et al. (IJCAI 2016, Microsoft Research), from github.com/LMZZML/PriSTI.", _AQI36),
    "beijing": Download(
        "Song Chen's Beijing Multi-Site Air Quality data (UCI, CC BY 4.0), with KDD Cup 2018 site coordinates.",
        [*_BEIJING, *_BEIJING_SITES],
    ),
}
