package core_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/core"
)

const (
	second, minute = time.Second, time.Minute
	afterDB        = `"dependencies": ["db"]`
)

func TestComponentsStartAndStopInOrder(t *testing.T) {
	w := newWorld(t, component("web", 2, "use ${DB-0_HOST}", afterDB)+","+component("db", 1, "hang"))
	w.want(minute, core.Started, "db-0: hang")
	w.containers[w.find("db-0")].command = "run"
	w.want(second, core.Stable, "web-0: use a, web-1: use a")
	w.definition.Stopped = true
	w.define()
	if w.containers[w.find("db-0")].stopping {
		t.Error("the database is stopped under its users")
	}
	w.want(0, core.Stopped, "stop web-0, stop web-1, stop db-0")
}

func TestRestartsBackOff(t *testing.T) {
	w := newWorld(t, component("web", 1, "crash"))
	w.want(0, core.Started, "web-0: crash")
	for _, pause := range []int{1, 2, 4, 8, 16, 30, 30} {
		w.want(time.Duration(pause)*second-1, core.Started, "")
		w.want(1, core.Started, "web-0: crash")
	}
}

func TestRestartPolicies(t *testing.T) {
	w := newWorld(t, component("job", 2, "", `"restart_policy": "ON_FAILURE"`)+","+component("once", 1, "", `"restart_policy": "NEVER"`))
	w.want(0, core.Stable, "job-0: run, job-1: run, once-0: run")
	w.exit("job-0", 0)
	w.exit("job-1", 3)
	w.exit("once-0", -102) // preemption is no failure of its own
	w.want(minute, core.Stable, "job-1: run, once-0: run")
	w.exit("once-0", 4)
	w.want(minute, core.Stable, "")
	w.exit("job-1", 0)
	if w.want(0, core.Failed, ""); w.status().Diagnostics != "once-0 exited with 4" {
		t.Error(w.status().Diagnostics)
	}
}

func TestWhatEndsAService(t *testing.T) {
	with := func(key, value string) string {
		return `"configuration": {"properties": {"yarn.service.` + key + `": ` + value + `}}`
	}
	w := newWorld(t, component("web", 1, "crash", with("container-failure-per-component.threshold", "2")))
	w.want(minute, core.Failed, "web-0: crash, web-0: crash, web-0: crash")

	w = newWorld(t, component("db", 1, "crash", `"restart_policy": "NEVER"`)+","+component("web", 1, "", afterDB))
	w.want(minute, core.Failed, "db-0: crash")

	w = newWorld(t, component("chief", 1, "", `"restart_policy": "NEVER"`, with("container-state-report-as-service-state", "true"))+","+component("ps", 1, ""))
	w.want(0, core.Stable, "chief-0: run, ps-0: run")
	w.exit("chief-0", 0)
	w.want(0, core.Succeeded, "")
}

func TestAnAddressIsKeptOrElseItsUsersRestart(t *testing.T) {
	w := newWorld(t, component("db", 1, "")+","+component("web", 2, "use ${DB_HOSTS}", afterDB))
	w.want(0, core.Stable, "db-0: run, web-0: use a, web-1: use a")
	before := w.status().Instances[0]
	w.nodes = slices.Concat(w.nodes[1:], w.nodes[:1])
	w.exit("db-0", 1)
	if w.want(minute, core.Stable, "db-0: run"); !maps.Equal(w.status().Instances[0].Ports, before.Ports) {
		t.Error("its ports changed")
	}
	w.nodes = w.nodes[:2]
	w.exit("db-0", -102)
	w.want(minute, core.Stable, "db-0: run, stop web-0, web-0: use b, stop web-1, web-1: use b")
}

func TestATakenPortIsNoFailure(t *testing.T) {
	w := newWorld(t, component("job", 1, "", `"restart_policy": "NEVER"`))
	w.want(0, core.Stable, "job-0: run")
	before := w.status().Instances[0].Ports
	w.end(w.find("job-0"), core.End{Exit: 1, PortTaken: true})
	w.step()
	if w.want(minute, core.Stable, "job-0: run"); maps.Equal(w.status().Instances[0].Ports, before) {
		t.Error("it has the same port")
	}
}

func TestAnEnsembleLearnsAllItsAddressesAndSpreads(t *testing.T) {
	w := newWorld(t, component("zk", 2, "${ZK_HOSTS}", apartFrom("zk", "NODE")))
	w.want(0, core.Stable, "zk-0: a,b, zk-1: a,b")
	w.flex("zk", 4)
	w.want(minute, core.Flex, "")
	w.flex("zk", 3)
	w.want(minute, core.Stable, "stop zk-0, zk-2: a,b,c, zk-0: a,b,c, stop zk-1, zk-1: a,b,c")

	w = newWorld(t, component("zk", 3, "${THIS_HOST}", apartFrom("zk", "RACK")))
	w.want(minute, core.Started, "zk-0: a, zk-1: c")
}

func TestAnUpgradeRollsHaltsAndGoesBack(t *testing.T) {
	db := component("db", 1, "") + ","
	w := newWorld(t, db+component("web", 2, "one")+","+component("old", 1, ""))
	w.want(0, core.Stable, "db-0: run, web-0: one, web-1: one, old-0: run")
	w.upgrade(db + component("web", 2, "two"))
	w.want(0, core.Stable, "stop web-0, web-0: two, stop web-1, web-1: two, stop old-0")

	w.upgrade(db + component("web", 2, "hang"))
	w.want(5*minute-1, core.Upgrading, "stop web-0, web-0: hang")
	w.newMaster()
	w.want(1, core.UpgradeHalted, "")
	w.exit("web-1", 1)
	w.flex("web", 3)
	w.want(minute, core.UpgradeHalted, "web-2: two, web-1: two")

	w.upgrade(db + component("web", 3, "crash"))
	if w.want(0, core.UpgradeHalted, "stop web-0, web-0: crash"); !strings.Contains(w.status().Halted, "web-0, in version 4, crashed") {
		t.Error(w.status().Halted)
	}
	w.cancel()
	w.want(0, core.Stable, "stop web-2, web-0: two")
}

func TestANewMasterTakesOver(t *testing.T) {
	w := newWorld(t, component("web", 2, ""))
	w.want(0, core.Stable, "web-0: run, web-1: run")
	delete(w.containers, w.find("web-1"))
	w.containers["stranger"] = &container{instance: "stranger"}
	w.definition.Current.Components[0].Count = 3
	w.newMaster()
	w.want(20*second-1, core.Stable, "web-2: run")
	if w.want(1, core.Stable, "web-1: run"); len(w.containers) != 3 {
		t.Errorf("it holds %d containers", len(w.containers))
	}
	w.definition.Run = "another"
	w.newMaster()
	w.pass(0)
	if !w.finished {
		t.Error("the master of an earlier run goes on")
	}
}

func TestARecordOfAnotherFormatIsRefused(t *testing.T) {
	for stored, want := range map[string]string{`{"Format": 2}`: "format 2", `{"Format": 1, "Rec`: "damaged", `{"Format": 1, "Record": 3}`: "damaged"} {
		if _, err := core.Decode[core.Definition]([]byte(stored)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", stored, err, want)
		}
	}
}

// Whatever happens, no instance runs twice or beside one that it must avoid, and
// once all is quiet the service is what its last definition says.
func TestAServiceConverges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "n") }
		version := func(db, web string) string {
			components := component("db", 1+draw(3), db, apartFrom("db", "NODE")) + "," + component("web", draw(4), web, afterDB)
			if draw(2) == 0 {
				components += "," + component("extra", 1+draw(2), "${WEB_ADDRESSES.p} ${EXTRA_HOSTS}")
			}
			return components
		}
		commands := []string{"one", "two", "crash", "hang", "${DB_ADDRESSES.p}"}
		w := newWorld(t, version("one", "one"))
		t.Repeat(map[string]func(*rapid.T){
			"answer": func(*rapid.T) {
				for range 1 + draw(8) {
					w.act(draw(3))
				}
			},
			"wait":    func(*rapid.T) { w.pass(time.Duration(draw(40)) * second) },
			"flex":    func(*rapid.T) { w.flex([]string{"db", "web"}[draw(2)], draw(4)) },
			"upgrade": func(*rapid.T) { w.upgrade(version(commands[draw(5)], commands[draw(5)])) },
			"master":  func(*rapid.T) { w.newMaster() },
			"cancel": func(*rapid.T) {
				if w.definition.Previous != nil {
					w.cancel()
				}
			},
			"exit": func(*rapid.T) {
				if ids := slices.Sorted(maps.Keys(w.containers)); len(ids) > 0 {
					w.end(ids[draw(len(ids))], core.End{Exit: 1, Blameless: draw(2) == 0})
					w.step()
				}
			},
			"": func(*rapid.T) {
				used := map[string]bool{}
				for _, c := range w.containers {
					if strings.HasPrefix(c.instance, "db-") {
						if used[c.node] {
							t.Fatalf("two databases are on %s", c.node)
						}
						used[c.node] = true
					}
				}
			},
		})

		w.upgrade(version("last", "last ${DB_ADDRESSES.p}"))
		w.pass(time.Hour)
		status, wanted := w.status(), 0
		for _, c := range w.definition.Current.Components {
			wanted += c.Count
		}
		if status.State != core.Stable || len(w.containers) != wanted || len(w.asks) > 0 || !w.wake.IsZero() {
			t.Fatalf("%d containers, %d asks, want %d and none: %+v", len(w.containers), len(w.asks), wanted, status)
		}
		var databases []string
		for _, i := range status.Instances {
			switch command := w.containers[i.Container].command; {
			case i.Component == "db" && command == "last":
				databases = append(databases, i.Address("ADDRESSES", "p"))
			case i.Component != "extra" && command != "last "+strings.Join(databases, ","):
				t.Fatalf("%s runs %q, and the databases are at %q", i.Name(), command, databases)
			}
		}
		w.definition.Stopped = true
		w.define()
		if w.pass(0); !w.finished || len(w.containers) > 0 {
			t.Fatalf("it did not stop: %+v", w.status())
		}
	})
}
