package confcheck

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/manager/queueconf"
)

var update = flag.Bool("update", false, "write docs/keys.md")

const docs = "../../docs/"

func TestKeyReference(t *testing.T) {
	want := reference(t, listed(askedKeys(t)))
	if *update {
		if err := os.WriteFile(docs+"keys.md", []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, _ := os.ReadFile(docs + "keys.md")
	if string(got) == want {
		return
	}
	for line := range strings.Lines(want) {
		if !strings.Contains(string(got), line) {
			t.Log("it lacks:", line)
		}
	}
	t.Error("docs/keys.md is out of date: run `make keys`")
}

type rule struct {
	pattern *regexp.Regexp
	text    string
}

// rules takes patterns and texts in turn.
func rules(pairs ...string) (list []rule) {
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, rule{regexp.MustCompile(pair[0]), pair[1]})
	}
	return list
}

func firstMatch(list []rule, key string) string {
	if i := slices.IndexFunc(list, func(r rule) bool { return r.pattern.MatchString(key) }); i >= 0 {
		return list[i].text
	}
	return ""
}

// Keys that only repeat another's form, or that a note covers, are left out.
var (
	repeated = regexp.MustCompile(`^user\.name$|ID[23]$|template\.|\.\*\.|^fs\.s3a\.bucket\.|yarn\.io/gpu|^yarn\.scheduler\.capacity\.root\.[^Q]|health-checker\.script\.`)
	renamed  = strings.NewReplacer(".root.QUEUE.", ".QUEUE.", "HOST:1", "HOST:PORT")
)

// listed returns the reference's keys, each with its default in Markdown.
func listed(asked map[string]string) map[string]string {
	keys := map[string]string{}
	for key, def := range asked {
		if !repeated.MatchString(key) {
			key = renamed.Replace(key)
			keys[key] = cmp.Or(firstMatch(defaults, key), showDefault(def))
		}
	}
	return keys
}

func showDefault(def string) string {
	if d, err := time.ParseDuration(def); err == nil && def != "0" {
		if d < 0 {
			return "no limit"
		}
		for _, unit := range []struct {
			name string
			size time.Duration
		}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"m", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond}} {
			if d%unit.size == 0 && d > 0 {
				def = fmt.Sprint(int64(d/unit.size), unit.name)
				break
			}
		}
	}
	switch def {
	case "":
		return ""
	case "9223372036854775807":
		return "no limit"
	}
	return "`" + strings.NewReplacer("/tmp/hadoop-USER/", "${hadoop.tmp.dir}/", "USER", "${user.name}", ",", ", ").Replace(def) + "`"
}

func reference(t *testing.T, keys map[string]string) string {
	for _, r := range defaults {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(keys)), r.pattern.MatchString) {
			t.Errorf("no key matches %s, which is given the default %q", r.pattern, r.text)
		}
	}
	rows := map[string][]string{}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		page := firstMatch(pages, key)
		rows[page] = append(rows[page], strings.ReplaceAll(fmt.Sprintf("| `%s` | %s |\n", key, keys[key]), "|  |", "| |"))
	}
	sections := map[string]string{}
	for page, lines := range rows {
		text, err := os.ReadFile(docs + page)
		if err != nil {
			t.Error(err)
		}
		title, _, _ := strings.Cut(strings.TrimPrefix(string(text), "# "), "\n")
		sections[page] = fmt.Sprintf("\n## [%s](%s)\n\n| Key | Default |\n|---|---|\n%s", title, page, strings.Join(lines, ""))
	}
	ofFile, ofQueue := queueconf.Elements()
	sections["scheduling.md"] += fmt.Sprintf(schedulerNote, strings.Join(ofFile, "`, `"), strings.Join(ofQueue, "`, `"))
	sections["storage.md"] += storageNote
	all := preamble
	for _, page := range slices.Sorted(maps.Keys(sections)) {
		all += sections[page]
	}
	return all
}
