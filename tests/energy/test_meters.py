import subprocess
from pathlib import Path

import pytest

from edge_cl import UserError
from edge_cl.energy import Watch, meters, survey

PMIC = """\
 3V3_SYS_A current(1)=0.10000000A
 0V8_SYS_A current(6)=0.50000000A
VDD_CORE_A current(7)=2.00000000A
VDD_CORE_V volt(15)=0.90000000V
 3V3_SYS_V volt(9)=3.30000000V
 0V8_SYS_V volt(14)=0.80000000V
   EXT5V_V volt(24)=5.06000000V
    BATT_V volt(25)=3.01000000V
"""


def ina3221(sysfs, number, interval_ms=140, **rails):
    files = {"name": "ina3221", "update_interval": interval_ms, "in4_input": 9000}
    files |= {"in7_label": "sum of shunt voltages", "in7_input": 27000}
    for n, (label, (millivolts, milliamperes)) in enumerate(rails.items(), 1):
        files |= {f"in{n}_label": label, f"in{n}_input": millivolts, f"curr{n}_input": milliamperes}
    sysfs(f"class/hwmon/hwmon{number}", **files)


def rapl(sysfs, zone, name, energy_uj):
    files = {"name": name, "energy_uj": energy_uj, "max_energy_range_uj": 65_712_999_613}
    return sysfs(f"class/powercap/{zone}", **files)


def only_meter():
    (meter,) = survey().meters
    return meter


@pytest.fixture
def vcgencmd(monkeypatch):
    def answering(text):
        monkeypatch.setattr(meters.shutil, "which", lambda name: f"/usr/bin/{name}")
        done = subprocess.CompletedProcess([], 0, text, "")
        monkeypatch.setattr(meters.subprocess, "run", lambda *_, **__: done)

    return answering


def test_other_sensors_are_no_meters(sysfs):
    sysfs("class/hwmon/hwmon0", name="cpu_thermal", temp1_input=50_000)
    assert (survey().meters, survey().problems) == ([], [])
    with pytest.raises(UserError, match="No rapl meter"):
        survey().chosen("rapl")


def test_orin_nano_counts_its_input_alone(sysfs):
    ina3221(sysfs, 4, VDD_IN=(5000, 1224), VDD_CPU_GPU_CV=(5000, 88), VDD_SOC=(5000, 492))
    meter = only_meter()
    assert (meter.rail, meter.read(), meter.interval_s) == ("VDD_IN", pytest.approx(6.12), 0.14)


def test_agx_orin_sums_three_rails_and_not_the_one_within(sysfs):
    ina3221(sysfs, 1, VDD_GPU_SOC=(20_000, 200), VDD_CPU_CV=(20_000, 50), VIN_SYS_5V0=(5000, 600))
    ina3221(sysfs, 2, NC=(5000, 999), VDDQ_VDD2_1V8AO=(5000, 100))
    assert only_meter().rail == "VDD_GPU_SOC + VDD_CPU_CV + VIN_SYS_5V0"
    assert only_meter().read() == pytest.approx(8.0)


def test_jetpack_4(sysfs):
    sysfs("bus/i2c/devices/6-0040", name="ina3221x")
    for n, (label, current) in enumerate([("POM_5V_IN", 400), ("POM_5V_GPU", 40)]):
        files = {f"in_voltage{n}_input": 5100, f"in_current{n}_input": current}
        sysfs("bus/i2c/devices/6-0040/iio:device0", **{f"rail_name_{n}": label}, **files)
    assert (only_meter().rail, only_meter().read()) == ("POM_5V_IN", pytest.approx(2.04))


def test_ina219_names_its_shunt(sysfs):
    sysfs("class/hwmon/hwmon2", name="ina219", shunt_resistor=10_000, power1_input=3_250_000)
    meter = only_meter()
    assert (meter.kind, meter.rail, meter.read()) == ("ina219", "hwmon2, 10 mΩ shunt", 3.25)


def test_pmic_pairs_rails_by_name(vcgencmd):
    vcgencmd(PMIC)
    assert only_meter().read() == pytest.approx(0.33 + 0.4 + 1.8)


def test_a_pi_4_has_no_pmic_meter(vcgencmd):
    vcgencmd('error=1 error_msg="Command not registered"\n')
    assert (survey().meters, survey().problems) == ([], [])


def test_vcgencmd_without_permission_says_the_cure(vcgencmd):
    vcgencmd("Can't open device file: /dev/vcio\n")
    assert "usermod" in survey().problems[0]


def test_rapl_counts_each_package_once_and_across_a_wrap(sysfs):
    first = rapl(sysfs, "intel-rapl:0", "package-0", 65_711_999_613)
    second = rapl(sysfs, "intel-rapl:1", "package-1-die-0", 7_000_000)
    others = [
        rapl(sysfs, zone, name, 0)
        for zone, name in [
            ("intel-rapl:0:0", "core"),
            ("intel-rapl:2", "package-1-die-1"),
            ("intel-rapl:3", "psys"),
            ("intel-rapl-mmio:0", "package-0"),
        ]
    ]
    with Watch(only_meter()) as watch:
        for zone, value in [(first, 2_000_000), (second, 11_000_000), *((z, 5e7) for z in others)]:
            (zone / "next").write_text(f"{value:.0f}\n")
            (zone / "next").replace(zone / "energy_uj")
    assert watch.trace.rail == "package-0 + package-1"
    assert watch.trace.joules[-1] == pytest.approx(3 + 4)


def test_rapl_for_root_alone_says_the_cure(sysfs, monkeypatch):
    rapl(sysfs, "intel-rapl:0", "package-0", 1)
    read_text = Path.read_text

    def guarded(path):
        if path.name == "energy_uj":
            raise PermissionError(13, "Permission denied", str(path))
        return read_text(path)

    monkeypatch.setattr(Path, "read_text", guarded)
    assert survey().meters == []
    assert "chmod a+r" in survey().problems[0]


def test_the_meter_that_covers_most_comes_first(sysfs, four_watts):
    rapl(sysfs, "intel-rapl:0", "package-0", 1)
    assert survey().chosen().kind == "ina226"
    assert survey().chosen("rapl").kind == "rapl"
