//go:build bench && linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/bench/report"
)

// input names what a large job reads. Hadoop starts new JVMs for every job, so a
// warm-up warms only the daemons, and a small input does that as well.
const input, smallInput = "input", "small-input"

// jobTimes has a job write "out" again and again, and returns each run's seconds.
func (r *row) jobTimes(job func(in string)) []float64 {
	in := smallInput
	return sample(*runs, func() float64 {
		r.must(os.RemoveAll("out"))
		defer func() { in = input }()
		return timed(func() { job(in) })
	})
}

// native runs one of Bobbin's jobs, and javaExample one of Hadoop's.
func (c *cluster) native(args ...string) string {
	return c.execute(c.command(c.binary, append([]string{"mapreduce"}, args...)...))
}

func (c *cluster) javaExample(job string, settings []string, in string) {
	args := []string{job}
	for _, setting := range slices.Concat([]string{
		"yarn.app.mapreduce.am.command-opts=-Xmx512m " + quickJVM + " " + c.markStart(), "yarn.app.mapreduce.am.resource.mb=1024",
		"yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms=100", "mapreduce.client.progressmonitor.pollinterval=100",
		"mapreduce.map.speculative=false", "mapreduce.reduce.speculative=false",
		"mapreduce.jobhistory.address=", // the result is checked by its output
	}, settings) {
		args = append(args, "-D"+setting)
	}
	out, err := filepath.Abs("out") // terasort's master looks for a file there
	c.must(err)
	c.execute(c.java(quickJVM, "org.apache.hadoop.examples.ExampleDriver", append(args, in, out)...))
}

// roomyTasks has one map and one reducer for each of two cores, with the heap to
// sort and to merge in memory, and the reducers wait their turn for the cores.
func roomyTasks(inputBytes, sortMB int) []string {
	const jvm = "-Xms2g -Xmx2g -Xmn400m -XX:+UseSerialGC -XX:-UsePerfData -XX:+UseTransparentHugePages"
	return []string{
		"mapreduce.job.reduces=2", fmt.Sprint("mapreduce.input.fileinputformat.split.minsize=", inputBytes/2+1),
		"mapreduce.map.memory.mb=2560", "mapreduce.reduce.memory.mb=2560", "mapreduce.map.java.opts=" + jvm, "mapreduce.reduce.java.opts=" + jvm,
		fmt.Sprint("mapreduce.task.io.sort.mb=", sortMB), "mapreduce.map.sort.spill.percent=0.95", "mapreduce.task.io.sort.factor=100",
		"mapreduce.reduce.input.buffer.percent=0.7", "mapreduce.job.reduce.slowstart.completedmaps=1", "io.file.buffer.size=131072",
	}
}

func (r *row) teraSort() {
	rows := scaled(rowsPerGB)
	// prepare runs one of Bobbin's jobs that is not timed.
	prepare := func(args ...string) string {
		c := r.newCluster(bobbin, nil).start()
		defer c.stop()
		return c.native(args...)
	}
	prepare("teragen", strconv.Itoa(rows/100), smallInput)
	checksum := r.teraChecksum(prepare("teragen", strconv.Itoa(rows), input))
	ours, theirs := inTurn(func(s system) []float64 {
		c := r.newCluster(s, nil).start()
		times := r.jobTimes(func(in string) {
			if s == hadoop {
				// A map looks for the partitions in its own folder, and the cached file system is in the client's.
				c.javaExample("terasort", append(roomyTasks(100*rows, 700), "fs.file.impl.disable.cache=true"), in)
			} else {
				c.native("terasort", twoReducers, in, "out")
			}
		})
		c.stop()
		r.must(os.RemoveAll("report"))
		prepare("teravalidate", "out", "report")
		r.wantValid(checksum)
		return times
	})
	const name = "Terasort of 1 GB"
	r.record(report.Figure{Name: name, Unit: "s", Ours: ours, Peer: report.Hadoop, Theirs: theirs, Ratio: 0.2})

	for file, lines := range map[string]int{smallInput: rows / 100, input: rows} {
		r.must(os.RemoveAll(file))
		r.writeLines(file, lines)
	}
	sorts := r.jobTimes(func(in string) {
		r.run("env", "LC_ALL=C", "sort", "--parallel=2", "-S", "2G", "-T", ".", "-o", "out", in)
	})
	r.record(report.Figure{Name: name, Unit: "s", Ours: ours, Peer: "GNU sort", Theirs: sorts, Ratio: 0.5})
}

func (r *row) wordCount() {
	bytes := scaled(256 << 20)
	r.writeText(smallInput, bytes/100)
	r.writeText(input, bytes)
	plain := r.jobTimes(func(in string) { r.plainWordCount(in, "counts") })
	ours, theirs := inTurn(func(s system) []float64 {
		c := r.newCluster(s, nil).start()
		defer c.stop()
		defer r.wantCounts()
		return r.jobTimes(func(in string) {
			if s == hadoop {
				c.javaExample("wordcount", roomyTasks(bytes, 32), in)
			} else {
				c.native("wordcount", in, "out")
			}
		})
	})
	const name = "Word count of 256 MB"
	r.record(
		report.Figure{Name: name, Unit: "s", Ours: ours, Peer: report.Hadoop, Theirs: theirs, Ratio: 0.2},
		report.Figure{Name: name, Unit: "s", Ours: ours, Peer: "a plain Go program", Theirs: plain},
	)
}

// wantCounts compares the parts in "out" with the file "counts".
func (r *row) wantCounts() {
	parts, _ := filepath.Glob("out/part-*") // the pattern is sound
	var lines []string
	for _, part := range parts {
		lines = slices.AppendSeq(lines, strings.Lines(r.read(part)))
	}
	if slices.Sort(lines); strings.Join(lines, "") != r.read("counts") {
		r.Error("the counts are wrong")
	}
}

// javaJob is Hadoop's own word count of 1 MB, with a master, a map and a reducer.
func (r *row) javaJob() {
	r.writeText(input, 1<<20)
	r.plainWordCount(input, "counts")
	r.unmodified("A small Java MapReduce job", func(c *cluster) {
		const jvm = "-Xmx400m " + quickJVM
		c.javaExample("wordcount", []string{"mapreduce.map.java.opts=" + jvm, "mapreduce.reduce.java.opts=" + jvm, "mapreduce.task.io.sort.mb=16"}, input)
	}, r.wantCounts)
}

// sparkJob is a PySpark job with a shuffle on two executors, whose driver is the client.
func (r *row) sparkJob() {
	home := filepath.Join(r.peers, "spark", "pyspark")
	var output string
	r.unmodified("A small Spark job", func(c *cluster) {
		args := []string{"--master", "yarn", "--num-executors", "2", "--executor-memory", "512m", "--driver-memory", "512m"}
		jvm := strings.TrimSuffix(quickJVM, " -Xms16m")
		for _, setting := range []string{
			"spark.driver.host=127.0.0.1", "spark.ui.enabled=false", "spark.yarn.jars=local:" + home + "/jars/*",
			"spark.yarn.appMasterEnv.SPARK_LOCAL_IP=127.0.0.1", "spark.executorEnv.SPARK_LOCAL_IP=127.0.0.1",
			"spark.yarn.stagingDir=file://" + c.dir, "spark.local.dir=" + c.dir, "spark.yarn.report.interval=100ms",
			"spark.driver.extraJavaOptions=" + jvm, "spark.executor.extraJavaOptions=" + jvm, "spark.yarn.am.extraJavaOptions=" + jvm + " " + c.markStart(),
		} {
			args = append(args, "--conf", setting)
		}
		cmd := c.command(filepath.Join(home, "bin", "spark-submit"), append(args, filepath.Join(r.root, "compat", "testdata", "spark", "job.py"), "none")...)
		cmd.Env = append(cmd.Env, "SPARK_HOME="+home, "SPARK_LOCAL_IP=127.0.0.1", "SPARK_SUBMIT_OPTS=-Djava.io.tmpdir="+c.dir)
		output = r.execute(cmd)
	}, func() {
		if !strings.Contains(output, "sums: [(0, 999950000), ") {
			r.Errorf("the sums are wrong:\n%s", tail(output))
		}
	})
}

// unmodified times the same job on both systems, and the cluster's part in it.
func (r *row) unmodified(name string, job func(*cluster), check func()) {
	type result struct{ whole, launch, cpu []float64 }
	ours, theirs := inTurn(func(s system) (m result) {
		c := r.newCluster(s, properties{asyncKey: "false"}).start() // whose polling would count as the job's cost
		defer c.stop()
		r.must(os.RemoveAll("out"))
		job(c)
		for range *runs {
			r.must(os.RemoveAll("out"))
			before := c.cpu()
			m.whole = append(m.whole, timed(func() { job(c) }))
			m.launch, m.cpu = append(m.launch, c.launchTime()), append(m.cpu, (c.cpu()-before).Seconds())
			check()
		}
		return m
	})
	r.record(
		report.Figure{Name: name, Unit: "s", Ours: ours.whole, Peer: report.Hadoop, Theirs: theirs.whole, Ratio: 1},
		report.Figure{Name: name + ": from submission to its master's JVM", Unit: "s", Ours: ours.launch, Peer: report.Hadoop, Theirs: theirs.launch},
		report.Figure{Name: name + ": the daemons' CPU", Unit: "s", Ours: ours.cpu, Peer: report.Hadoop, Theirs: theirs.cpu},
	)
}

// markStart returns an option with which a JVM writes a file as it starts, and not again.
func (c *cluster) markStart() string {
	return "-Xlog:gc+init:file=" + filepath.Join(c.dir, "started") + "::filecount=0"
}

// launchTime returns the seconds from the latest submission to that mark.
func (c *cluster) launchTime() float64 {
	mark, err := os.Stat(filepath.Join(c.dir, "started"))
	c.must(err)
	var submitted int64
	for _, app := range c.applications() {
		submitted = max(submitted, app.GetStartTime())
	}
	return float64(mark.ModTime().UnixMilli()-submitted) / 1000
}
