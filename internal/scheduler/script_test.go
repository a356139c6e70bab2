package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// TestScripts plays the files in testdata; its README.md has the verbs.
// Run it with -rewrite to record new answers, and read the difference.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata/scripts", func(t *testing.T, path string) {
		var s script
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			first := d.Cmd
			for _, arg := range d.CmdArgs {
				if first += " " + arg.Key; len(arg.Vals) > 0 {
					first += "=" + strings.Join(arg.Vals, ",")
				}
			}
			var lines []*line
			for text := range strings.Lines(strings.TrimSpace(first + "\n" + d.Input)) {
				lines = append(lines, parseLine(t, text))
			}
			s.out.Reset()
			s.play(t, lines)
			return s.out.String()
		})
	})
}

type script struct {
	*driver
	byName map[string]id.App
	names  map[id.App]string
	quiet  bool
	out    strings.Builder
}

func (s *script) printf(format string, args ...any) { fmt.Fprintf(&s.out, format+"\n", args...) }

func (s *script) refused(err error) bool {
	if err != nil {
		s.printf("refused: %v", err)
	}
	return err != nil
}

func (s *script) play(t *testing.T, lines []*line) {
	s.quiet = false
	switch lines[0].verb {
	case "cluster":
		if cfg := parseConfig(lines); !s.refused(cfg.Validate()) {
			s.driver, s.byName, s.names = newDriver(t, cfg), map[string]id.App{}, map[id.App]string{}
		}
	case "reload":
		s.refused(s.Configure(parseConfig(lines)))
		s.report()
	default:
		for _, l := range lines {
			s.do(l)
			l.done()
			s.report()
		}
	}
}

func (s *script) do(l *line) {
	app := s.byName[l.subject]
	switch l.verb {
	case "quietly":
		s.quiet = true
	case "node":
		s.SetNode(NodeSpec{
			ID: id.Node{Host: l.subject, Port: int32(l.number("port", 1))}, Capacity: l.size(8192, 8),
			Rack: l.text("rack", "/r1"), Label: l.text("label", ""), Paused: l.has("paused"), Foreign: l.has("foreign"),
		})
	case "label":
		s.SetPartitions([]Partition{{Name: l.subject, Exclusive: l.has("exclusive")}})
	case "submit", "restore":
		s.submit(l)
	case "ask":
		s.ask(app, l)
	case "finish":
		for range l.number("count", 1) {
			s.finish(s.oldest(app))
			s.report()
		}
	case "revoke":
		for range l.number("count", 1) {
			s.revoke(s.oldest(app))
		}
	case "growth":
		s.ExpectGrowth(l.subject == "expected")
	case "end":
		s.End(app)
		s.finishAll(func(c Container) bool { return c.ID.App() == app })
	case "wait":
		duration, _ := time.ParseDuration(l.subject)
		s.pass(duration, s.report)
	case "blacklist":
		s.Blacklist(app, l.list("add"), l.list("remove"))
	case "resize":
		s.refused(s.resizeTo(s.oldest(app), l.size(1024, 1)))
	case "move":
		_, err := s.Move(app, l.text("queue", ""))
		s.refused(err)
	case "priority":
		priority, err := s.SetPriority(app, int32(l.number("to", 0)))
		if !s.refused(err) {
			s.printf("%s has priority %d", l.subject, priority)
		}
	case "why":
		s.printf("%s", s.Why(s.clock, app).Explain())
	case "headroom":
		s.printf("%s has headroom of %v", l.subject, s.Headroom(app))
	case "queues":
		root, _ := s.Queue("root")
		s.showQueues(root.Children)
	case "apps":
		s.showApps()
	default:
		s.t.Fatalf("unknown verb %q", l.verb)
	}
}

func (s *script) oldest(app id.App) id.Container {
	i := slices.IndexFunc(s.running, func(c Container) bool { return c.ID.App() == app && !c.Master })
	if i < 0 {
		s.t.Fatalf("%s has no container", s.names[app])
	}
	return s.running[i].ID
}

func (s *script) submit(l *line) {
	sub := Submission{
		ID: s.newApp(), User: User{Name: l.text("user", "alice"), Groups: l.list("groups")}, Queue: l.text("queue", ""),
		Lifetime: valueOr(l.duration("lifetime"), 0), MaxWait: valueOr(l.duration("max-wait"), 0), NativeOnly: l.has("native-only"),
	}
	if priority := l.count("priority"); priority != nil {
		sub.Priority = new(int32(*priority))
	}
	s.byName[l.subject], s.names[sub.ID] = sub.ID, l.subject
	var (
		a   Admission
		err error
	)
	if l.verb == "restore" {
		a = s.Restore(s.clock, sub, sub.Queue)
	} else if a, err = s.Submit(s.clock, sub); s.refused(err) {
		return
	}
	if l.has("show") {
		s.printf("%s: %+v", l.subject, a)
	}
	var master []resource.Request
	if memoryMB := l.count("master"); memoryMB != nil {
		master = []resource.Request{{Size: resource.Of(int64(*memoryMB), 1), Place: resource.Anywhere, Count: 1}}
	}
	if master, err = s.normalize(sub.ID, master); !s.refused(err) {
		s.BeginAttempt(firstContainer(sub.ID, 1), master)
	}
	if _, wants := l.options["count"]; wants {
		s.ask(sub.ID, l)
	}
}

func (s *script) ask(app id.App, l *line) {
	r := resource.Request{
		Priority: int32(l.number("rank", 1)), Size: l.size(1024, 1), Place: resource.Anywhere, Count: int32(l.number("count", 1)),
		Label: l.text("label", ""), Gang: l.has("gang"), Strict: l.has("strict"),
	}
	rows := []resource.Request{r}
	r.Strict = false
	for _, r.Place = range l.list("near") {
		rows = append(rows, r)
	}
	if rows, err := s.normalize(app, rows); !s.refused(err) {
		s.refused(s.Ask(s.clock, app, rows))
	}
}

// report prints the decisions, with like ones counted together, and stops the preempted containers.
func (s *script) report() {
	decisions := s.schedule()
	var texts []string
	counts := map[string]int{}
	for _, d := range decisions {
		text := s.describeDecision(d)
		if counts[text]++; counts[text] == 1 {
			texts = append(texts, text)
		}
	}
	for _, text := range texts {
		if counts[text] > 1 {
			text += fmt.Sprintf(" (x%d)", counts[text])
		}
		if !s.quiet {
			s.printf("%s", text)
		}
	}
	killed := false
	for _, d := range decisions {
		if d.Kind == Preempt {
			s.finish(d.Container.ID)
			killed = true
		}
	}
	if killed {
		s.report()
	}
}

func (s *script) describeDecision(d Decision) string {
	c := d.Container
	text := fmt.Sprintf("%v %s %s", s.clock.Sub(start), [...]string{"grant", "grow", "warn", "spare", "preempt"}[d.Kind], s.names[c.ID.App()])
	if c.Master {
		text += "'s master"
	}
	if d.Kind >= Warn {
		text += fmt.Sprintf(" #%d", c.ID.Seq)
	}
	text += " " + strings.TrimSuffix(gpuTypes.Format(c.Size), ", 1 vcore") + " on " + strings.TrimSuffix(c.Node.String(), ":1")
	return text + [...]string{"", ", node-local", ", rack-local", ", off-switch"}[c.Locality]
}

func (s *script) showQueues(queues []QueueInfo) {
	for _, q := range queues {
		for _, u := range append([]QueueUsage{q.QueueUsage}, q.ByLabel...) {
			text := fmt.Sprintf("%-22s used=%-6d guarantee=%-6d max=%d", q.Path+" "+u.Label, u.Used[0], u.Guarantee[0], u.Max[0])
			if s.cfg.Policy == Fair {
				text += fmt.Sprintf(" fair=%d", u.FairShare[0])
			}
			if u.ReservedContainers > 0 {
				text += fmt.Sprintf(" reserved=%d", u.Reserved[0])
			}
			s.printf("%s", text)
		}
		s.showQueues(q.Children)
	}
}

func (s *script) showApps() {
	var parts []string
	for a := range s.appList.all {
		parts = append(parts, fmt.Sprintf("%s=%d", s.names[a.id], a.containers.len))
	}
	s.printf("containers: %s", strings.Join(parts, " "))
}
