"""The Spark adapter, on a real local cluster with two executor processes, directly and over Spark Connect."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs
import pyspark
import pytest
from grids import ROUNDINGS, STORED, bits
from polars.testing import assert_frame_equal
from pyspark.errors import PythonException, SparkRuntimeException
from pyspark.ml.functions import array_to_vector, vector_to_array
from pyspark.sql import SparkSession, is_remote
from pyspark.sql import functions as sf
from pyspark.sql.connect.session import SparkSession as ConnectSession

import polars_metrics as pm
from polars_metrics.spark import apply, evaluate, tally

pytestmark = pytest.mark.filterwarnings(
    "ignore:PySpark does not yet fully support pandas:FutureWarning",
    # PySpark 4.0 leaves the sockets of its results to the garbage collector.
    "ignore:unclosed <socket:ResourceWarning",
)

LOOPBACK = "127.0.0.1"
p = pm.col("p").metrics


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=home and str(Path(home, "bin"))):
        (pytest.fail if "CI" in os.environ else pytest.skip)("Spark needs Java 17 or later; none was found.")
    scratch = tmp_path_factory.mktemp("spark")
    java = f"-Djava.io.tmpdir={scratch} -XX:-UsePerfData -XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    with socket.create_server((LOOPBACK, 0)) as unused:
        port = unused.getsockname()[1]
    settings = {
        "spark.driver.host": LOOPBACK,
        "spark.driver.bindAddress": LOOPBACK,
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": LOOPBACK,
        "spark.connect.grpc.binding.port": port,
        "spark.driver.extraJavaOptions": java,
        "spark.executor.extraJavaOptions": java,
        "spark.executor.memory": "512m",
        "spark.executorEnv.POLARS_MAX_THREADS": 1,
        "spark.cores.max": 2,
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
        "spark.task.maxFailures": 1,
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.master.rest.enabled": False,
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.adaptive.enabled": False,
        "spark.sql.execution.arrow.maxRecordsPerBatch": 16,
        "spark.sql.timestampType": "TIMESTAMP_NTZ",
        "spark.sql.session.timeZone": "+05:30",
    }
    # Workers keep their files under SPARK_HOME, so they get one made of links.
    for part in Path(pyspark.__file__).parent.iterdir():
        if part.name in ("bin", "jars", "python"):
            (scratch / part.name).symlink_to(part)
    (scratch / "RELEASE").touch()
    environment = {
        "SPARK_HOME": str(scratch),
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_LOCAL_HOSTNAME": LOOPBACK,
        "SPARK_LOCAL_DIRS": str(scratch),
        "SPARK_SCALA_VERSION": "2.13",
        "PYSPARK_PYTHON": sys.executable,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        patch.setattr(tempfile, "tempdir", str(scratch))
        session = SparkSession.builder.master("local-cluster[2,1,512]").config(map=settings).getOrCreate()
        yield session
        session.stop()


@pytest.fixture(scope="module")
def client(cluster):
    port = cluster.sparkContext.getConf().get("spark.connect.grpc.binding.port")
    session = ConnectSession(f"sc://{LOOPBACK}:{port}")
    yield session
    session.client.close()


@pytest.fixture(params=["classic", "connect"])
def spark(request, cluster, monkeypatch):
    if request.param == "classic":
        return cluster
    # PySpark's functions choose their kind of column by this variable.
    monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
    return request.getfixturevalue("client")


def patients(size=240, seed=0):
    rng = np.random.default_rng(seed)
    chance = rng.random(size)
    return pl.DataFrame(
        {
            "site": [["a", "é", "null", None][k] for k in rng.integers(4, size=size)],
            "fold": rng.integers(2, size=size),
            "y": (rng.random(size) < chance).astype(int),
            "p": pl.Series(chance).scatter(3, None),
            "q": rng.random(size).round(1),
            "time": rng.integers(1, 20, size=size),
            "w": rng.lognormal(size=size),
        }
    )


def assert_as_local(spark, frame, *exprs, by):
    result = evaluate(spark.createDataFrame(frame.to_arrow()), *exprs, by=by)
    local = frame.group_by(cs.by_name(by)).agg(*exprs)
    remote = pl.DataFrame(result.toArrow())
    assert_frame_equal(remote, local, check_row_order=False, rel_tol=1e-12, abs_tol=1e-12)
    return remote


def test_results_equal_the_local_ones(spark):
    chance = 1 / (1 + pl.col("w"))
    one_class = patients(5).with_columns(site=pl.lit("undefined"), y=pl.lit(1, pl.Int64), fold=pl.lit(None))
    result = assert_as_local(
        spark,
        pl.concat([patients(), one_class]),
        p.auc("y"),
        p.auc("y", versus="q"),
        p.sensitivity("y", threshold=0.3, ci=0.9),
        p.confusion_matrix("y"),
        p.roc_curve("y"),
        p.c_index("time", "y", weight="w"),
        p.uno_c("time", "y", tau=12, censoring=patients(seed=1)),
        p.brier_at("time", "y", at=8, predicts="risk", censoring=patients(seed=1)),
        p.ppv(pm.event_by("time", "y", at=8, censoring=pm.uncensored(own=chance, at=chance / 2))),
        pm.Metrics(pl.concat_list("p", "q")).antolini_c("time", "y", times=[4, 9], predicts="risk"),
        p.cox_slope("time", "y", predicts="score"),
        by=["site", "fold"],
    )
    assert result.height == 9
    assert result.filter(pl.col("auc").is_null())["site"].to_list() == ["undefined"]


def test_selectors_find_the_same_columns(spark):
    models = pm.Metrics(cs.float() - cs.by_name("w"))
    result = assert_as_local(spark, patients(), [models.auc("y"), pl.nth(5).max()], by="site")
    assert result.columns == ["site", "p_auc", "q_auc", "time"]


def test_column_types(spark):
    time = pl.duration(days="time")
    frame = patients().with_columns(
        month=pl.lit(datetime(2024, 1, 1, 22, tzinfo=UTC)) + pl.duration(days=31 * pl.col("fold")),
        day=pl.date(2024, 1, 1 + pl.col("fold")),
        wall=pl.datetime(2024, 1, 1) + time,
        word=pl.col("y").replace_strict({0: "well", 1: "ill"}),
        flag=pl.col("y") == 1,
        exact=pl.col("q").cast(pl.Decimal(5, 2)),
        narrow=pl.col("q").cast(pl.Float32),
        curve=pl.concat_list(pl.col("p") / 2, "p"),
        follow_up=time,
    )
    times = [timedelta(days=4), timedelta(days=9)]
    assert_as_local(
        spark,
        frame,
        pm.col("exact").metrics.auc("word", positive="ill"),
        pm.col("narrow").metrics.ppv("flag", threshold=0.7),
        pm.col("curve").metrics.integrated_brier("follow_up", "flag", times=times, predicts="risk"),
        pm.col("follow_up").metrics.kaplan_meier("flag"),
        pl.col("exact", "follow_up", "wall", "word").max(),
        pl.col("month").dt.hour().first().cast(pl.Int64).alias("hour"),
        by=["month", "day"],
    )


def test_awkward_names(spark):
    names = {"site": "a.b", "fold": "in2", "y": "`y` 1", "p": "P", "q": "p", "w": "^w$"}
    metric = pm.col("P", "p").metrics.auc("`y` 1", weight="^w$")
    result = assert_as_local(spark, patients().rename(names), metric, by=["a.b", "in2"])
    assert result.columns == ["a.b", "in2", "P_auc", "p_auc"]


def test_dtypes_that_spark_lacks(spark):
    frame = patients()
    exprs = [
        pl.len(),
        pl.struct(n=pl.col("p").null_count(), first=pl.col("time").min().cast(pl.UInt8)).alias("counts"),
        pl.col("time").cast(pl.UInt64).unique().sort(),
        pl.col("fold").max().cast(pl.String).cast(pl.Categorical),
        pl.concat_arr(pl.col("y").min(), pl.col("y").max()),
    ]
    result = evaluate(spark.createDataFrame(frame.to_arrow()), *exprs, by="site")
    assert [dtype for _, dtype in result.dtypes[1:]] == [
        *("bigint", "struct<n:bigint,first:bigint>", "array<bigint>", "string", "array<bigint>")
    ]
    local = frame.group_by("site").agg(exprs)
    assert pl.DataFrame(result.toArrow()).sort("site").rows() == local.sort("site").rows()


@pytest.mark.skipif(pyspark.__version__ < "4.1", reason="Spark 4.0's applyInArrow refuses large types.")
def test_large_arrow_types(spark):
    spark.conf.set("spark.sql.execution.arrow.useLargeVarTypes", True)
    try:
        assert_as_local(spark, patients(), p.auc("y"), by="site")
    finally:
        spark.conf.unset("spark.sql.execution.arrow.useLargeVarTypes")


def test_empty_frame(spark):
    empty = spark.createDataFrame(patients().to_arrow()).limit(0)
    result = evaluate(empty, p.auc("y"), p.confusion_matrix("y"), by="site")
    assert result.collect() == []
    assert result.schema.simpleString() == (
        "struct<site:string,auc:double,confusion_matrix:struct<tp:bigint,fp:bigint,fn:bigint,tn:bigint>>"
    )


def test_only_needed_columns_travel(spark):
    frame = spark.range(8).select(
        (sf.col("id") % 2).alias("g"),
        sf.raise_error("this column was read").cast("double").alias("trap"),
        sf.expr("INTERVAL 1 MONTH").alias("months"),
        sf.expr("named_struct('a', 1, 'a', 2)").alias("twice"),
        sf.expr("array(named_struct('a', 1, 'a', 2))").alias("nested"),
        sf.col("id").alias("p"),
    )
    result = evaluate(frame, pl.col("p").sum(), by="g")
    assert sorted(map(tuple, result.collect())) == [(0, 12), (1, 16)]
    with pytest.raises(TypeError, match="'months' is of type interval month"):
        evaluate(frame, pl.col("months").count(), by="g")
    with pytest.raises(TypeError, match="'twice' is of type struct<a:int,a:int>"):
        evaluate(frame, pl.col("twice").count(), by="g")


def test_two_executors_run(cluster):
    def executor(_):
        # A Python worker is forked from a daemon, of which each executor starts one.
        return f"{os.getppid()} {pl.thread_pool_size()} {sys.executable}"

    where = pl.col("id").map_batches(executor, pl.String, returns_scalar=True).alias("where")
    frame = cluster.range(40).withColumn("g", sf.col("id"))
    found = {tuple(row.where.split(" ", 2)) for row in evaluate(frame, where, by="g").collect()}
    assert len(found) == 2
    assert {worker[1:] for worker in found} == {("1", sys.executable)}


def test_bad_arguments_raise_at_the_call(spark):
    frame = spark.createDataFrame(patients().to_arrow())
    with pytest.raises(ValueError, match=r"no column 'Site'. Choose from \['site', 'fold'"):
        evaluate(frame, p.auc("y"), by="Site")
    with pytest.raises(ValueError, match="`by` names no column"):
        evaluate(frame, p.auc("y"), by=[])
    with pytest.raises(ValueError, match="'y' twice"):
        evaluate(frame.select("*", "y"), p.auc("y"), by="site")
    for exprs in ([], ["p"], [sf.avg("p")]):
        with pytest.raises(TypeError, match="one or more Polars expressions"):
            evaluate(frame, *exprs, by="site")
    with pytest.raises(pl.exceptions.ColumnNotFoundError, match="truth"):
        evaluate(frame, p.auc("truth"), by="site")
    with pytest.raises(TypeError, match=r"auc: .* wrong dtype, String"):
        evaluate(frame, pm.col("site").metrics.auc("y"), by="fold")


def test_an_invalid_value_reaches_the_driver_as_the_short_message(spark):
    frame, brier = spark.createDataFrame(patients().to_arrow()), pm.col("w").metrics.brier("y")
    for result in (
        evaluate(frame, brier, by="fold"),
        apply(frame, lambda rows: rows.select(brier), by="fold"),
    ):
        with pytest.raises(PythonException) as caught:
            result.collect()
        text = str(caught.value).partition("SQLSTATE")[0].strip()
        assert "Error: brier: the prediction (column 'w') has a probability outside" in text.splitlines()[-1]
        assert "conversion from" not in text and len(text) < 5000


def assert_applied_as_local(spark, frame, function, by):
    remote = pl.DataFrame(apply(spark.createDataFrame(frame.to_arrow()), function, by=by).toArrow())
    parts = []
    for rows in frame.partition_by(cs.by_name(by)):
        own = function(rows.lazy()).lazy().drop(cs.by_name(by, require_all=False)).collect()
        parts.append(rows.select(cs.by_name(by)).head(1).join(own, how="cross"))
    assert_frame_equal(remote, pl.concat(parts), check_row_order=False, rel_tol=1e-12, abs_tol=1e-12)
    return remote


def test_a_report_for_each_group(spark):
    def report(rows, by=None):
        options = {"sensitive": "fold", "reference": {"fold": 0}, "metrics": ["auc", "ppv"]}
        return pm.fairness_table(rows, ["p", "q"], "y", by=by, **options)

    no_complete_row = patients(9).with_columns(site=pl.lit("empty"), y=pl.lit(None, pl.Int64))
    # Over Connect, PySpark 4.0 sends only the first chunk of an Arrow table.
    frame = pl.concat([patients(), no_complete_row]).rechunk()
    remote = assert_applied_as_local(spark, frame, report, ["site"])
    assert_frame_equal(remote, report(frame, by="site"), check_row_order=False)
    assert set(remote["site"]) == {"a", "é", "null", None, "empty"}
    assert set(remote.filter(site="empty").select("n", "estimate").rows()) == {(0, None)}


def test_a_censored_outcome(spark):
    own, trained = (pm.event_by("time", "y", at=8, censoring=rows) for rows in (None, patients(seed=1)))
    result = assert_as_local(spark, patients(), p.ppv(own, ci=0.95), p.brier(trained, weight="w"), by="site")
    assert not result["brier"].has_nulls()

    def report(rows):
        return pm.classification_report(rows, "p", own, metrics=["auc", "sensitivity"])

    assert not assert_applied_as_local(spark, patients(), report, ["fold"])["estimate"].has_nulls()


def test_groups_that_give_no_rows_and_keys_that_pass_through(spark):
    def extreme(rows):
        return rows.filter(pl.col("w") > 6).with_columns(nothing=None)

    frame = patients().rename({"fold": "^a.b$"})
    remote = assert_applied_as_local(spark, frame, extreme, ["^a.b$", "site"])
    assert remote.columns[:3] == ["^a.b$", "site", "y"]
    assert 0 < remote.select(cs.by_name("site", "^a.b$")).n_unique() < 8


def test_a_function_that_returns_a_dataframe(spark):
    def pooled(rows):
        report = pm.classification_report(rows, "p", "y", by=["site", "fold"], metrics="auc", ci=0.95)
        return pm.pool(report, across="site")

    assert assert_applied_as_local(spark, patients(), pooled, ["fold"]).height == 2


def test_apply_to_an_empty_frame(spark):
    empty = spark.createDataFrame(patients().to_arrow()).limit(0)
    result = apply(empty, lambda rows: pm.regression_report(rows, "p", "q"), by="site")
    assert result.collect() == []
    assert result.columns == ["site", *pm.regression_report(patients(), "p", "q").columns]


def test_bad_arguments_of_apply(spark):
    frame = spark.createDataFrame(patients().to_arrow())

    def report(rows):
        return pm.regression_report(rows, "p", "q", metrics="mae")

    with pytest.raises(TypeError, match=r"not Expr\. For expressions, use"):
        apply(frame, p.auc("y"), by="site")
    with pytest.raises(TypeError, match="must return a Polars LazyFrame, not int"):
        apply(frame, lambda _: 1, by="site")
    with pytest.raises(ValueError, match="no column 'p'"):
        apply(frame.drop("p"), report, by="site")
    with pytest.raises(ValueError, match="'group' clashes with an output column"):
        apply(frame.withColumnRenamed("site", "group"), report, by="group")
    with pytest.raises(TypeError, match=r"'months' is of type interval month.*drop it"):
        apply(frame.withColumn("months", sf.expr("INTERVAL 1 MONTH")), report, by="site")


def test_faults_of_a_function_that_only_data_shows(spark):
    frame = spark.createDataFrame(patients().to_arrow())
    with pytest.raises(PythonException, match="'fold' clashes with an output column"):
        apply(frame, lambda rows: rows.with_columns(pl.col("fold") + 1), by="fold").collect()
    with pytest.raises(PythonException, match="do not depend on the data"):
        apply(frame, lambda rows: rows.select("y").collect().to_dummies("y"), by="fold").collect()


def test_the_whole_frame_as_one_group(spark):
    def report(rows):
        return pm.classification_report(rows, "p", "y", subgroups="site", metrics="auc")

    frame, exprs = patients(), [p.auc("y", ci=0.95), p.count("y"), pl.len().cast(pl.Int64)]
    spread = spark.createDataFrame(frame.to_arrow()).repartition(3)
    for remote, local in ((spread, frame), (spread.limit(0), frame.clear())):
        assert_frame_equal(pl.DataFrame(evaluate(remote, *exprs, by=None).toArrow()), local.select(exprs))
        assert_frame_equal(pl.DataFrame(apply(remote, report, by=None).toArrow()), report(local))
    assert evaluate(spread, pl.len()).first()[0] == frame.height


def test_keys_that_a_collation_makes_equal_stay_one_group(spark):
    rows = spark.createDataFrame([("north", 1), ("NORTH", 2), ("North", 4), ("south", 8)], ["site", "x"])
    rows = rows.select(sf.collate("site", "UTF8_LCASE").alias("site"), "x")
    total = pl.col("x").sum()
    for result in (
        evaluate(rows, total, by="site"),
        apply(rows, lambda group: group.group_by("site").agg(total), by="site"),
    ):
        assert sorted(map(tuple, result.collect())) == [("NORTH", 7), ("south", 8)]


def test_an_mllib_vector_is_told_its_cure(spark):
    rows = spark.createDataFrame(patients().drop_nulls("p").to_arrow())
    rows = rows.withColumn("p", array_to_vector(sf.array(1 - sf.col("p"), "p")))
    for call in (
        lambda: evaluate(rows, p.auc("y"), by="fold"),
        lambda: evaluate(rows, p.log_loss("y", classes=[0, 1]), by="fold"),
        lambda: evaluate(rows, pm.Metrics(pl.col("p").list.get(1)).auc("y"), by="fold"),
        lambda: apply(rows, lambda group: pm.classification_report(group, "p", "y"), by="fold"),
        lambda: tally(rows, "p", "y"),
    ):
        with pytest.raises(TypeError, match=r"'p' is an MLlib vector.*vector_to_array\('p'\)\[1\]"):
            call()
    with pytest.raises(TypeError, match="wrong dtype, String"):
        evaluate(rows, pm.col("site").metrics.auc("y"), by="fold")
    cured = evaluate(rows.withColumn("p", vector_to_array("p")[1]), p.auc("y"))
    assert cured.first()[0] == pytest.approx(patients().select(p.auc("y")).item())


def tallied(spark, frame, *arguments, **options):
    spread = spark.createDataFrame(frame.to_arrow()).repartition(3)
    return pl.DataFrame(tally(spread, *arguments, **options).toArrow())


@pytest.mark.parametrize("digits", range(1, 6))
def test_a_tally_is_the_stored_one_bit_for_bit(cluster, digits):
    stored = pl.read_parquet(STORED)
    got = tallied(cluster, stored.select("id", "f64", "f32"), ["f64", "f32"], "id", digits=digits).sort("id")
    for name in ("f64", "f32"):
        assert bits(got[name]) == bits(stored[f"{name}_{digits}"])


@pytest.mark.parametrize("digits", [2, None])
def test_a_tally_equals_the_local_one_and_merges(spark, digits):
    frame = patients(2000).with_columns(
        pl.col("q").cast(pl.Float32),
        exact=pl.col("q").cast(pl.Decimal(5, 2)),
        zero=(pl.col("fold") - 0.5) * 0,
    )
    frame = frame.rename({"site": "a.`b`", "time": "P"})
    pred, keep = ["p", "q", "exact", "P"], ["a.`b`", "zero", "y"]
    local = pm.tally(frame.lazy(), pred, keep, digits=digits).collect()
    assert bits(tallied(spark, frame, pred, keep, digits=digits)) == bits(local)
    absent = local.head(1).with_columns(p=-7.0, tally_count=pl.lit(0, pl.Int64))
    twice = pl.concat([local, absent, local]).with_columns(pl.col("tally_count").cast(pl.Float32))
    merged = tallied(spark, twice, "p", [(sf.col("y") == 1).alias("event")], digits=digits)
    want = pm.tally(frame.lazy(), "p", (pl.col("y") == 1).alias("event"), digits=digits).collect()
    assert bits(merged) == bits(want.with_columns(pl.col("tally_count") * 2))


def test_a_tally_counts_itself_on_the_executors(spark):
    def report(rows):
        return pm.regression_report(rows, "q", "y", metrics="mae").select("n", "estimate")

    rows, auc = patients(), pm.col("q").metrics.auc("y", ci=0.95)
    counted = spark.createDataFrame(pm.tally(rows, "q", "y").to_arrow())
    assert_frame_equal(pl.DataFrame(evaluate(counted, auc).toArrow()), rows.select(auc))
    assert_frame_equal(pl.DataFrame(apply(counted, report).toArrow()), report(rows))


def test_a_tally_keeps_each_spelling(spark):
    rows = spark.createDataFrame([("a", 0.1231), ("A", 0.1232), ("a", 0.1233)], ["site", "p"])
    site = sf.collate("site", "UTF8_LCASE").alias("site")
    for key in (site, sf.array(sf.struct(site))):
        counted = tally(rows, "p", key.alias("key"))
        assert counted.schema["key"].dataType == rows.select(key).schema[0].dataType
        # On Spark 4.0.0, `collect` gives no rows for a frame with a collated column, whoever made it.
        assert sorted(counted.toArrow()["tally_count"].to_pylist()) == [1, 2]


def test_a_tally_runs_no_python_and_reads_its_source_once(cluster, tmp_path):
    patients().write_parquet(tmp_path / "rows.parquet")
    counted = tally(cluster.read.parquet(str(tmp_path)), "p", ["site", "y"])
    plan = counted._jdf.queryExecution().executedPlan().toString()
    assert plan.count("FileScan") == 1 and "Python" not in plan and "Arrow" not in plan


def test_rounding_is_refused_as_in_polars(spark):
    names = ["close regression, not all finite", "narrow at one site", "tied before", "zeros and infinities"]
    names = ["narrow"] if is_remote() else names
    for rows, pred, words in map(ROUNDINGS.get, names):
        counted = tally(spark.createDataFrame(rows.to_arrow()), pred, rows.drop(pred).columns)
        with pytest.raises(SparkRuntimeException, match=words) if words else nullcontext():
            assert counted.select(pred[0]).first()


def test_a_result_has_no_names_that_differ_only_in_case(spark):
    rows = spark.createDataFrame(patients().to_arrow())
    assert tally(rows.withColumnRenamed("y", "N"), "p", "N").columns == ["N", "p", "tally_count"]
    with pytest.raises(ValueError, match="'Tally_Count' and 'tally_count', which Spark cannot tell apart"):
        tally(rows, "p", sf.col("y").alias("Tally_Count"))
    with pytest.raises(ValueError, match="Rename 'AUC' first"):
        evaluate(rows.withColumnRenamed("site", "AUC"), p.auc("y"), by="AUC")


def test_bad_input_to_a_tally(spark):
    rows, n = spark.createDataFrame(patients().to_arrow()), pm.frequency("copies")
    with pytest.raises(TypeError, match="'site' has the wrong dtype"):
        tally(rows, "site", "y")
    with pytest.raises(ValueError, match="'p' clashes with a column of `pred`"):
        tally(rows, "p", sf.col("y").alias("p"))
    with pytest.raises(TypeError, match="Spark columns"):
        tally(rows, "p", pl.col("y"))
    with pytest.raises(TypeError, match="cannot evaluate a Polars expression"):
        tally(rows, "p", "y", weight=pm.frequency(pl.col("time") * 2))
    with pytest.raises(TypeError, match="for a count"):
        tally(rows, "p", "y", weight=pm.frequency("site"))
    for count in (-1, 1.5, float("nan"), None, 1e19):
        with pytest.raises(SparkRuntimeException, match=r"'copies'\) has a count that is null, negative"):
            tally(rows.withColumn("copies", sf.lit(count)), "time", "y", weight=n).collect()
    with pytest.raises(SparkRuntimeException, match="more than Int64 can hold"):
        tally(rows.withColumn("copies", sf.lit(2**62)), "time", "y", weight=n).collect()


def test_a_polars_frame_is_refused():
    with pytest.raises(TypeError, match="Expected a Spark DataFrame, not polars"):
        evaluate(patients(), p.auc("y"), by="site")


def test_import_without_pyspark():
    code = "import sys; sys.modules['pyspark'] = None; import polars_metrics as pm; print('core'); pm.spark"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.stdout == "core\n"
    assert run.stderr.splitlines()[-1].startswith("ImportError")
    assert 'pip install ".[spark]"' in run.stderr.splitlines()[-1]
