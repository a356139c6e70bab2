package conf

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

type files map[string]string

func (f files) load(t *testing.T) (*Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range f {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(".")
}

func site(body string) string { return "<configuration>" + body + "</configuration>" }

func property(key, value string) string {
	return "<property><name>" + key + "</name><value>" + value + "</value></property>"
}

func TestFormsGiveTheSameValue(t *testing.T) {
	clean := site("\n" + property("k", "café") + "\n")
	saved := func(e encoding.Encoding, declared string) string {
		text, err := e.NewEncoder().String(`<?xml version="1.0" encoding="` + declared + `"?>` + clean)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, text := range map[string]string{
		"clean":              clean,
		"prologue":           ` <?xml version="1.1" standalone="no"?><?xml-stylesheet href="c.xsl"?><!-- ü -->` + clean,
		"BOM and CRLF":       "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                 strings.ReplaceAll(clean, "\n", "\r") + "\x1a",
		"UTF-16":             saved(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-8"),
		"UTF-16 with no BOM": saved(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "UTF-16"),
		"UTF-32":             saved(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), "UTF-32"),
		"Latin-1":            saved(charmap.ISO8859_1, "ISO-8859-1"),
		"undeclared Latin-1": saved(charmap.ISO8859_1, "UTF-8"),
		"stale declaration":  saved(unicode.UTF8, "UTF-16"),
		"GBK":                saved(simplifiedchinese.GBK, "GBK"),
		"any order":          site("\n<property><value>caf<!-- c -->é</value><description>d</description><tag>t</tag><name> k\n</name></property>"),
		"short form":         site("\n" + `<property name="k" value="café"/>`),
		"CDATA and spaces":   site("\n" + property("k", "\n\u00a0<![CDATA[ca]]>f&#233;\u200b ")),
		"entity":             `<!DOCTYPE configuration [<!ENTITY v "café">]>` + site("\n"+property("k", "&v;")),
		"nested":             site(site("\n" + property("k", "café"))),
		"empty repeat":       site("\n" + property("k", "café") + property("k", "") + "<property><name>k</name></property>"),
		"variables":          site("\n" + property("k", "${a.${b}}${env.BOBBIN_UNSET:-é}") + property("b", "x") + property("a.x", "caf")),
	} {
		t.Run(name, func(t *testing.T) {
			c, err := files{"yarn-site.xml": text}.load(t)
			if err != nil {
				t.Fatal(err)
			}
			p, _ := c.Lookup("k")
			if got := c.Reader().String("k", ""); got != "café" || p.Position != (Position{"yarn-site.xml", 2}) || len(c.Warnings()) > 0 {
				t.Errorf("got %q at %v, warnings %v", got, p.Position, c.Warnings())
			}
		})
	}
}

func TestPrecedenceAndWarnings(t *testing.T) {
	c, err := files{
		"core-site.xml": site(`<property name="locked" value="core" final="true"/>` + property("fs.default.name", "hdfs://nn")),
		"yarn-site.xml": site(property("locked", "yarn") + property("twice", "1") + "\n" + property("twice", "2") + `<propery/>
			<xi:include href="more.xml"/><xi:include href="absent.xml"><xi:fallback>` + property("spare", "3") + `</xi:fallback></xi:include>`),
		"more.xml":        site(property("included", "4")),
		"mapred-site.xml": site(property("yarn.scheduler.minimum-allocation-mb", "1")),
	}.load(t)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, p := range c.All() {
		got = append(got, p.Key+"="+p.Value+" in "+p.File)
	}
	for _, w := range c.Warnings() {
		got = append(got, w.String())
	}
	want := `fs.defaultFS=hdfs://nn in core-site.xml
included=4 in more.xml
locked=core in core-site.xml
spare=3 in yarn-site.xml
twice=2 in yarn-site.xml
core-site.xml:1: fs.default.name: is deprecated, and read as fs.defaultFS
yarn-site.xml:1: locked: has no effect, since it is final at core-site.xml:1
yarn-site.xml:1: twice: has no effect, since it is set again at yarn-site.xml:2
yarn-site.xml:2: <propery>: has no effect here: <configuration> holds <property> elements, each with a <name> and a <value>
mapred-site.xml:1: yarn.scheduler.minimum-allocation-mb: has no effect in mapred-site.xml: move it to yarn-site.xml`
	if strings.Join(got, "\n") != want {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	for want, text := range map[string]string{
		"yarn-site.xml: the file holds no XML":          "",
		"yarn-site.xml:2: not well-formed XML":          "<configuration>\n<property></configuration>",
		"cut short":                                     "<configuration><property>",
		"write & as &amp;":                              site(property("k", "a&b")),
		"starts with <allocations>":                     "<allocations/>",
		"<property> comes after the end":                site("") + property("k", "v"),
		"includes itself":                               site(`<xi:include href="yarn-site.xml"/>`),
		"must name a local XML file":                    site(`<xi:include href="http://127.0.0.1/x.xml"/>`),
		"yarn-site.xml:1: the included file absent.xml": site(`<xi:include href="absent.xml"/>`),
		"is not a regular file":                         site(`<xi:include href="."/>`),
		"is not plain text":                             `<!DOCTYPE c [<!ENTITY e SYSTEM "other.xml">]>` + site("&e;"),
		"nested 64 deep":                                strings.Repeat("<configuration>", 100),
		"with its includes and entities":                `<!DOCTYPE c [<!ENTITY e "` + strings.Repeat("x", 20_000) + `">]>` + site(strings.Repeat("&e;", 1000)),
	} {
		if _, err := (files{"yarn-site.xml": text}).load(t); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestGetters(t *testing.T) {
	t.Setenv("BOBBIN_EMPTY", "")
	getters := map[string]func(*Reader) any{
		"string":  func(r *Reader) any { return r.String("k", "${yarn.resourcemanager.hostname}") },
		"strings": func(r *Reader) any { return r.Strings("k", "default") },
		"bool":    func(r *Reader) any { return r.Bool("k", true) },
		"int":     func(r *Reader) any { return r.Int("k", 7, -1, 100) },
		"float":   func(r *Reader) any { return r.Float("k", 7, 0, math.MaxFloat32) },
		"millis":  func(r *Reader) any { return r.Millis("k", time.Second) },
		"paths":   func(r *Reader) any { return r.Paths("k") },
		"address": func(r *Reader) any { return r.Address("k", "127.0.0.1:8032") },
		"acl":     func(r *Reader) any { return r.ACL("k", "*") },
	}
	for _, tt := range []struct{ getter, value, want, fault string }{
		{"string", " ", "127.0.0.1", ""},
		{"string", "$HOME ${unbound} ${env.BOBBIN_EMPTY-a}${env.BOBBIN_EMPTY:-b}", "$HOME ${unbound} b", ""},
		{"string", "x${k}", "127.0.0.1", "break the cycle"},
		{"strings", " a,\n b\n c,, ", "[a b c]", ""},
		{"strings", " ", "[]", ""},
		{"bool", "FALSE", "false", ""},
		{"bool", "0", "true", ""},
		{"int", "50.000", "50", ""},
		{"int", "010", "10", ""},
		{"int", "0x10", "16", ""},
		{"int", "1,024", "7", `site.xml:3: k = "1,024": is not a whole number`},
		{"int", "1.5", "7", "not a whole number"},
		{"int", "101", "7", "must be at most 100"},
		{"float", "2.0f", "2", ""},
		{"float", "NaN", "7", "not a number"},
		{"millis", "250", "250ms", ""},
		{"millis", "2 m", "2m0s", ""},
		{"millis", "9223372036854775807", "876000h0m0s", ""},
		{"millis", "soon", "1s", "is not a time"},
		{"paths", "/a/, file:///b%20c,file:/a", "[/a /b c]", ""},
		{"paths", "hdfs://nn/a", "[]", "not on the local disk"},
		{"paths", "${typo}/a", "[]", `"${typo}" has no value`},
		{"address", "rm", "rm:8032", ""},
		{"address", "http://[::1]:1/", "[::1]:1", ""},
		{"address", "<host>:8032", "127.0.0.1:8032", "is not an address"},
		{"address", "rm:99999", "127.0.0.1:8032", "is not an address"},
		{"acl", " admins", " admins", ""},
	} {
		c := New()
		c.Put(Property{Key: "k", Value: tt.value, Position: Position{"site.xml", 3}})
		r := c.Reader()
		got := fmt.Sprint(getters[tt.getter](r))
		if err := r.Err(); got != tt.want || (err != nil) != (tt.fault != "") || !strings.Contains(fmt.Sprint(err), tt.fault) {
			t.Errorf("%s of %q = %s, %v; want %s, %q", tt.getter, tt.value, got, err, tt.want, tt.fault)
		}
		if _, asked := c.Asked()["k"]; !asked {
			t.Errorf("%s did not count as asking", tt.getter)
		}
	}
}

func readerOf(pairs ...string) *Reader {
	c := New()
	for i := 0; i < len(pairs); i += 2 {
		c.Set(pairs[i], pairs[i+1])
	}
	return c.Reader()
}

func TestClusterKeys(t *testing.T) {
	const rm = "yarn.resourcemanager."
	got := ManagerAddresses(readerOf(rm+"hostname", "rm", rm+"address", "0.0.0.0:8050", rm+"webapp.address", "${"+rm+"hostname}:80"))
	if want := (Addresses{"0.0.0.0:8050", "rm:8030", "rm:8031", "rm:8033", "rm:80"}); got != want || Dialable(got.Client) != "127.0.0.1:8050" {
		t.Errorf("got %v", got)
	}
	if got := ManagerAddresses(readerOf(rm+"ha.enabled", "true", rm+"ha.rm-ids", "a,b", rm+"hostname.a", "first")); got.Client != "first:8032" {
		t.Errorf("with several managers: %v", got)
	}
	if got := RetryPolicy(readerOf(rm+"connect.max-wait.ms", "-1")); got.Interval != 30*time.Second || got.MaxWait < 1000*time.Hour {
		t.Errorf("got %v", got)
	}
	if got := TempDir(readerOf()); got != "/tmp/hadoop-"+userName() {
		t.Errorf("got %s", got)
	}
	types := ResourceTypes(readerOf("yarn.resource-types", "yarn.io/gpu, disk", "yarn.resource-types.disk.units", "G"))
	if types.Len() != 4 || types.At(2).Name != "yarn.io/gpu" || types.At(3).Unit != "G" {
		t.Errorf("got %v", types)
	}
	for key, value := range map[string]string{"hadoop.security.authentication": "kerberos", "hadoop.http.authentication.type": "kerberos", "hadoop.rpc.protection": "privacy"} {
		r := readerOf(key, value)
		if CheckSecurity(r); !strings.Contains(fmt.Sprint(r.Err()), "bobbin init") {
			t.Errorf("%s: got %v", key, r.Err())
		}
	}
	for address, safe := range map[string]bool{"127.0.0.2:1": true, "[::1]:1": true, "0.0.0.0:1": false, ":1": false, "192.0.2.1:1": false} {
		if err := CheckListen("k", address, false); (err == nil) != safe || CheckListen("k", address, true) != nil {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestWrittenFileReadsBack(t *testing.T) {
	path := filepath.Join(t.TempDir(), "yarn-site.xml")
	want := Property{Key: "a&b", Value: " <x>\"é\"\r\n]]> ", Final: true}
	if err := WriteFile(path, []Property{want}); err != nil {
		t.Fatal(err)
	}
	if err := WriteFile(path, []Property{{Key: "k", Value: "\x00"}}); err == nil {
		t.Error("a NUL was written")
	}
	c := New()
	want.Position = Position{path, 4}
	if err := c.AddFile(path); err != nil || !reflect.DeepEqual(c.All(), []Property{want}) {
		t.Errorf("got %+v, %v", c.All(), err)
	}
	if c.Clone().Set("k", "v"); len(c.All()) != 1 {
		t.Error("a clone shares its properties")
	}
}

func FuzzFile(f *testing.F) {
	f.Add(`<?xml version="1.0"?><!DOCTYPE c [<!ENTITY v "x">]>` + site(property("k", "${k}${j}&v;")+`<property name="j" value="${${k}}"/>`))
	f.Fuzz(func(t *testing.T, text string) {
		root, err := new(xmlReader).parse("f.xml", text, 0)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f.xml") {
				t.Errorf("%v names no place", err)
			}
			return
		}
		c := New()
		c.addElement(root)
		for _, p := range c.All() {
			if len(p.Value) > len(text)+maxExpandedBytes && !strings.Contains(text, "ENTITY") {
				t.Errorf("%s grew to %d bytes", p.Key, len(p.Value))
			}
		}
	})
}
