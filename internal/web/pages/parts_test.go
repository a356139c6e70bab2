package pages

import (
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestViewersShareOneAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c recent[string, int]
		asked := 0
		for want := 1; want <= 2; want++ {
			var viewers sync.WaitGroup
			for range 100 {
				viewers.Go(func() {
					if got, _ := c.get("key", func() (int, error) { asked++; return asked, nil }); got != want {
						t.Errorf("got answer %d, want %d", got, want)
					}
				})
			}
			viewers.Wait()
			time.Sleep(minShared + 1)
		}
	})
}

func TestSamplesAreBoundedAndKeepABurst(t *testing.T) {
	var s series
	for i := range 3 * maxSamples {
		if s = s.add(0); i == 3*maxSamples-100 {
			s = s.add(1)
		}
	}
	c := newChart(s, 0, len(s), 60)
	if len(s) != maxSamples || c.Span != time.Hour || strings.Count(c.Line, "L") != 60 || strings.Count(c.Line, " 0.0") != 1 {
		t.Errorf("%d samples make %+v", len(s), c)
	}
}

func TestLogText(t *testing.T) {
	end := logEnd{data: []byte("a\r\nb\rc\x00\xff\u202e é€"[:15]), next: 15, running: true}
	if got := end.text(); got != "a\nb\nc␀�� é" || end.next != 14 {
		t.Errorf("got %q, and on from %d", got, end.next)
	}
}

func TestJournalThatIsCutAtBothEnds(t *testing.T) {
	j := parseJournal([]byte(`":3}}` + "\n" + `{"progress":{"map":100,"reduce":40}}` + "\n" + `{"result":{"counters":{"g":{"n":7}}}}` + "\n" + `{"prog`))
	if j.MapPercent != 100 || j.ReducePercent != 40 || len(j.Groups) != 1 || j.Groups[0].Counts[0] != (namedCount{"n", 7}) {
		t.Errorf("got %+v", j)
	}
	if j := parseJournal([]byte(`{"version":99}`)); j != nil {
		t.Errorf("a newer format was read as %+v", j)
	}
}

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{count(-123456), "-123,456"}, {count(1000), "1,000"}, {memory(1536), "1.5 GB"}, {memory(128), "128 MB"},
		{span(2 * time.Minute), "2m"}, {span(61 * time.Minute), "1h 1m"}, {span(250 * time.Millisecond), "250ms"},
	} {
		if got := strings.ReplaceAll(c[0], "\u00a0", " "); got != c[1] {
			t.Errorf("got %q, want %q", got, c[1])
		}
	}
}
