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
    "camp_fire": Download(
        "PM2.5 at US monitors during the Camp Fire, from the R package AirMonitor.",
        _files(
            "cran/AirMonitor/cf0048cedf7f090bf2c3fe2c64af55ac3cdfb0fa/data",
            {"Camp_Fire.rda": "ac932bf3642d21f5a8d0177a6ff86af029db17927d798d1ce074f31f2960c22e"},
        ),
    ),
    "catalonia": Download(
        "Daily rain in Catalonia, as prepared by Sekulić et al. (2020; github.com/AleksandarSekulic/RFSI).",
        _files(
            "AleksandarSekulic/RFSI/bfbd929c9103c00201ca37bc5254139498bad54c/prcp_catalonia/temp_data",
            {
                "folds.rda": "af3c996528d75b14996cc08b8b8de32a26767c1653cb5adaa1b633306628e82f",
                "stfdf_temp.rda": "6cf578b9020d25faedf6d520f616f957a97029e719ee028e0d138eb2aa6043c7",
            },
        ),
    ),
    "cookfarm": Download(
        "Soil moisture at the R. J. Cook Agronomy Farm, from the R package GSIF.",
        _files(
            "cran/GSIF/7c2031026fd1de0c7664a3ead80a046cec953d2f/data",
            {"cookfarm.rda": "de4b50de9490e82c7cc773d6e67a532117502e312f10ddcd82b5759bff2dabd7"},
        ),
    ),
    "croatia": Download(
        "Daily temperature in Croatia, as prepared by Sekulić et al. (2020; github.com/AleksandarSekulic/RFSI).",
        _files(
            "AleksandarSekulic/RFSI/bfbd929c9103c00201ca37bc5254139498bad54c/temp_croatia/temp_data",
            {
                "folds.rda": "5f8a6b970142e0b868c3c91695ce7fb8c2cc439e80cb183df5e26837f6e5627a",
                "stfdf.rda": "32fb4dbc0ea79374346f292a2b5510a9016564c63227c0459d5e5466bfb1d2ec",
            },
        ),
    ),
    "danube": Download(
        "Discharge in the upper Danube basin (Bavarian Environment Agency), from the R package graphicalExtremes.",
        _files(
            "cran/graphicalExtremes/217222c680746726605ad2be757ebf6d1b5916ab/data",
            {"danube.rda": "9035302cb5770565c330909c193b407b769b1c59e97c503da8458c20d20dfc99"},
        ),
    ),
    "de_rb_2005": Download(
        "Rural PM10 in Germany (EEA AirBase v6), from the R package gstat.",
        _files(
            "r-spatial/gstat/2a578765502dd29520dcc3b40af42c953237faa3/data",
            {"DE_RB_2005.rda": "c08907f37a3a6a9717b728945265125c0c3895e13d784441134fd93e7a7fa969"},
        ),
    ),
    "hope_solar": Download(
        "Irradiance of the HOPE Melpitz campaign, from github.com/jranalli/solarspatialtools.",
        _files(
            "jranalli/solarspatialtools/902b8e3fbb8b3ea6632ae46fc668a5cb6742b7b8/demos/data",
            {"hope_melpitz_1s.h5": "c87fe2558cb0efbdb84df0807613eb22d0877fada30fd7f56086539193720383"},
        ),
    ),
    "irish_wind": Download(
        "Daily wind in Ireland (Haslett and Raftery 1989), from the R package gstat.",
        _files(
            "r-spatial/gstat/2a578765502dd29520dcc3b40af42c953237faa3/data",
            {"wind.rda": "5bda6f100ea3b8228bea6cb30adb1376eedb0a94bbe4bfe693b478ca0322eabb"},
        ),
    ),
    "metr_la_week": Download(
        "METR-LA road speeds (Li et al. 2018), in the week cut by Zhao et al. (github.com/lehaifeng/T-GCN).",
        _files(
            "liyaguang/DCRNN/602afd9d767d3aa1c9b3eac51710d6aeee12c227/data/sensor_graph",
            {"graph_sensor_locations.csv": "eb8ea96e07358b45d0e4ba3b89c2673fa20c54af50150249e627389e749ade6f"},
        )
        + _files(
            "lehaifeng/T-GCN/219a2346f5bf68d54d91a948e7a41a08f9edc46b/data",
            {"los_speed.csv": "7b732d86ae32b2930595becba28aff39dacbfb2197e250fc0332e1744ce2cbf4"},
        ),
    ),
    "pacific_sst": Download(
        "NOAA OISST (Reynolds et al. 2007), as monthly means in the R package remote.",
        _files(
            "cran/remote/b8b9755236a81621566367ea278e5a363a382198/data",
            {"pacificSST.RData": "1bfc01768673ec8f93d88c5005b446d899d992a9f2f854201a22bdb6cb868535"},
        ),
    ),
    "swiss_groundwater": Download(
        "Swiss groundwater heads (Collenteur et al. 2023), from github.com/pastas/pastas-data.",
        _files(
            "pastas/pastas-data/dcc1363765c0a40ee9dfb2a418f8589b3a146580/collenteur_2023",
            {
                "heads.csv": "ef4c4bab17abc8a60d3340d557292cdc468c817d33e7093936733ed431d39e3a",
                "metadata_heads.csv": "5489252d593e23dfcfb6a4a0d0c7c5ef48c412b97b1f6e1444f8bca172e120c5",
            },
        ),
    ),
    "trentino": Download(
        "Daily weather of the Provincia Autonoma di Trento and its neighbours, from the R package RMAWGEN.",
        _files(
            "cran/RMAWGEN/96343288a6a5507bd993d3329c080f00d6785761/data",
            {"trentino.rda": "768bbcd3025e4ef99b043b5fcff2d8db870aae5dc3c9523a85524040f7fbe125"},
        ),
    ),
}
