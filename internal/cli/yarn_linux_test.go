package cli_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestYarnCommands(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.writeXML("mine/yarn-site.xml", "yarn.node-labels.enabled", "true", "yarn.cluster.max-application-priority", "10")
	w.writeXML("mine/capacity-scheduler.xml", capacity("root.queues", "default,batch", "root.default.capacity", "75", "root.batch.capacity", "25",
		"root.accessible-node-labels.gpu.capacity", "100", "root.default.accessible-node-labels.gpu.capacity", "100")...)
	w.up("--conf", "mine", "--nodes", "2", "--racks", "2")
	const unknown = "application_1_0001"

	done := w.bobbin(sh("echo out; echo err >&2")...).exits(0).app()
	app := w.bobbin(sh("echo awake; exec sleep 1000", "--detach", "--name", "a\tb\n\x1b[2J")...).exits(0).shows("^" + appPattern + "\n$").app()
	w.awaitState(app, "RUNNING")

	w.run("application -list and -status", func(w *world) {
		const row = "%30s\t%20s\t%20s\t%10s\t%10s\t%18s\t%18s\t%15s\t%35s\n"
		w.bobbin("application", "-list").exits(0).prints(
			"Total number of applications (application-types: [], states: [SUBMITTED, ACCEPTED, RUNNING] and tags: []):1\n" +
				fmt.Sprintf(row, "Application-Id", "Application-Name", "Application-Type", "User", "Queue", "State", "Final-State", "Progress", "Tracking-URL") +
				fmt.Sprintf(row, app, w.nameOf(app), "BOBBIN", "ada", w.report(app).Queue, "RUNNING", "UNDEFINED", "0%", "N/A"))
		w.bobbin("app", "--list", "-appStates", "killed,", "finished", "-appTypes", "bobbin").exits(0).
			shows(`\[BOBBIN\], states: \[FINISHED, KILLED\] and tags: \[\]\):1\n.*\n *` + done + `.*SUCCEEDED\s+100%`)
		w.bobbin("application", "-list", "-appStates", "ALL", "-appTags", "none", "-json").exits(0).prints("[]\n")
		w.bobbin("application", "-status", done).exits(0).
			shows(`(?s)^Application Report : \n\tApplication-Id : ` + done + `\n.*\tStart-Time : \d{13}\n.*\tState : FINISHED\n\tFinal-State : SUCCEEDED\n`)
		w.bobbin("application", "-status", unknown).exits(255).shows("doesn't exist in RM")
		w.bobbin("application", "-status", unknown, "--json").exits(255).prints("").says("doesn't exist in RM")
	})
	w.run("mistakes", func(w *world) {
		w.bobbin("application", "-list", "-appStates", "ASLEEP").exits(255).says("NEW_SAVING.*or ALL")
		w.bobbin("application", "-kill").exits(255).says(`write -kill ID\.\.\.`)
		w.bobbin("application", "-list", "-kill", app).exits(255).says("does not go with")
		w.bobbin("application", "-changeQueue", "batch").exits(255).says("-appId")
		w.bobbin("node").exits(255).says("-list, -status")
		w.bobbin("rmadmin", "-help").exits(0).shows("-refreshQueues")
	})
	w.run("changes", func(w *world) {
		w.bobbin("application", "-movetoqueue", app, "-queue", "batch").exits(0).shows("Successfully completed move")
		w.bobbin("application", "-appId", app, "-changeQueue", "nowhere").exits(255).says("nowhere")
		w.bobbin("application", "-appId", app, "-updatePriority", "5").exits(0).shows("with priority '5'")
		w.bobbin("application", "-appId", app, "-updatePriority", "50").exits(0).shows("to cluster max priority")
		w.bobbin("application", "-appId", app, "-updateLifetime", "3600").exits(0).shows("Successfully updated LIFETIME")
		if r := w.report(app); !strings.HasSuffix(r.Queue, "batch") || r.Priority != 10 {
			w.Errorf("the application is %+v", r)
		}
		w.bobbin("application", "-appId", app, "-changeQueue", "default", "-json").exits(0).shows(`"queue": ".*default"`)
	})
	w.run("logs", func(w *world) {
		task := strings.Replace(done, "application", "container", 1) + "_01_000002"
		w.bobbin("logs", "-applicationId", done).exits(0).shows("LogType:stdout\n.*\nLogLength:4\nLogContents:\nout\n\nEnd of LogType:stdout\n").shows("LogType:events")
		w.bobbin("logs", "-containerId", task, "-log_files", "stderr", "-json").exits(0).shows(`^\{"containerId":"` + task + `".*"data":"ZXJyCg=="\}\n$`)
		w.bobbin("logs", "-applicationId", app, "-containerId", task).exits(255).says("is not a container of")
		w.bobbin("logs", "-applicationId", unknown).exits(255).says(unknown)
		w.eventually(func() error {
			if r := w.bobbin("logs", "-applicationId", app).exits(0); !strings.Contains(r.stdout, "awake\n\nEnd of LogType:stdout.This log file belongs to a running") {
				return fmt.Errorf("the logs are %s", r.stdout)
			}
			return nil
		})
	})
	w.run("application -kill", func(w *world) {
		w.bobbin("application", "-kill", unknown, app, done).exits(0).prints(fmt.Sprintf(
			"Application with id '%s' doesn't exist in RM.\nKilling application %s\nApplication %s has already finished \n", unknown, app, done))
		w.bobbin("application", "-kill", unknown).exits(255)
		w.bobbin("why", app, "--json").exits(0).shows(`"state": "KILLED"`)
	})
	w.run("queue", func(w *world) {
		w.bobbin("queue", "-status", "batch").exits(0).shows("Queue Name : batch\nQueue Path : root.batch\n\tState : RUNNING\n\tCapacity : 25.00%\n\tCurrent Capacity : .00%\n")
		w.bobbin("queue", "-status", "nowhere").exits(255).shows("Cannot get queue")
	})
	w.run("nodes and labels", func(w *world) {
		var nodes []struct{ ID, Rack string }
		w.bobbin("node", "-list", "-all", "--json").decode(&nodes)
		if len(nodes) != 2 || nodes[0].Rack == nodes[1].Rack || !strings.HasPrefix(nodes[0].Rack, "/rack") {
			w.Fatalf("the nodes are %+v", nodes)
		}
		node := nodes[1].ID
		w.bobbin("node", "-list").exits(0).shows(`^Total Nodes:2\n +Node-Id\t +Node-State\tNode-Http-Address\tNumber-of-Running-Containers\n 127.0.0.1:\d+\t +RUNNING\t`)
		w.bobbin("node", "-list", "-states", "lost,unhealthy").exits(0).shows("^Total Nodes:0\n")
		w.bobbin("rmadmin", "-addToClusterNodeLabels", "gpu,ssd(exclusive=false)").exits(0).prints("")
		w.bobbin("rmadmin", "-replaceLabelsOnNode", node+"=gpu").exits(0)
		w.bobbin("node", "-status", node).exits(0).shows("\tMemory-Capacity : 8192MB\n").shows("\tNode-Labels : gpu\n")
		w.bobbin(sh("echo $NM_HOST:$NM_PORT", "--label", "gpu", "-n", "3")...).exits(0).prints(strings.Repeat(node+"\n", 3))
		w.bobbin("rmadmin", "-removeFromClusterNodeLabels", "ssd").exits(0)
		w.bobbin("rmadmin", "-replaceLabelsOnNode", node+"=ssd").exits(255).says("ssd")
	})
}

// nameOf returns an application's name as -status shows it, having checked that it is plain text.
func (w *world) nameOf(app string) string {
	w.Helper()
	r := w.bobbin("application", "-status", app).shows(`\tApplication-Name : [^\x00-\x1f]+\n\tApplication-Type`)
	return regexp.MustCompile(`Application-Name : (.*)`).FindStringSubmatch(r.stdout)[1]
}

// capacity puts the Capacity scheduler's prefix on the keys among keys and values.
func capacity(pairs ...string) []string {
	for i := 0; i < len(pairs); i += 2 {
		pairs[i] = "yarn.scheduler.capacity." + pairs[i]
	}
	return pairs
}
