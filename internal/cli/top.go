package cli

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

func newTop() *cobra.Command {
	return asYarn(&cobra.Command{
		Use:   "top",
		Short: "Watch the applications that use the cluster",
		Long: "Watch the applications that use the cluster. Press h for the keys, and q to quit.\n" +
			"With -json, or if the output is not a terminal, print them once.",
		Example: "  bobbin top\n  bobbin top -queues root.batch -users ada,bob -delay 1",
	},
		option{do: runTop},
		option{name: "queues", value: "QUEUE,...", help: "only those in these queues", complete: queueNames},
		option{name: "users", value: "USER,...", help: "only those of these users"},
		option{name: "types", value: "TYPE,...", help: "only those of these types"},
		option{name: "delay", value: "SECONDS", help: "time between updates (default 3)"},
		option{name: "rows", value: "N", help: "height, if not the terminal's"},
		option{name: "cols", value: "N", help: "width, if not the terminal's"},
	)
}

// topView is what the user has chosen to see.
type topView struct {
	rows, cols int // 0 for the terminal's
	sortBy     byte
	ascending  bool
	choosing   bool // a column to sort by
}

// positive returns the number that an option gives, or def.
func (c *yarnCall) positive(name string, def int) (int, error) {
	if !c.has(name) {
		return def, nil
	}
	n, err := strconv.ParseInt(strings.TrimSpace(c.value(name)), 10, 32)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("-%s takes a whole number above 0, and not %q", name, c.value(name))
	}
	return int(n), nil
}

func runTop(c *yarnCall) (err error) {
	view := topView{sortBy: 'c'}
	if view.rows, err = c.positive("rows", 0); err != nil {
		return err
	} else if view.cols, err = c.positive("cols", 0); err != nil {
		return err
	}
	delaySeconds, err := c.positive("delay", 3)
	if err != nil {
		return err
	}
	sample, err := c.sample()
	if err != nil {
		return err
	}
	if c.has("json") || !term.IsTerminal(int(os.Stdout.Fd())) {
		for _, line := range view.render(sample, math.MaxInt, math.MaxInt) {
			c.printf("%s\n", line)
		}
		return c.printJSON(sample.json())
	}
	return view.watch(c, sample, time.Duration(delaySeconds)*time.Second)
}

// watch draws until the user quits. Samples are taken aside, so that the keys work while the manager is away.
func (v *topView) watch(c *yarnCall, sample topSample, delay time.Duration) error {
	const (
		enter, leave   = "\x1b[?1049h\x1b[?25l\x1b[?7l", "\x1b[?7h\x1b[?25h\x1b[?1049l" // a screen of its own, with no cursor and no wrapping
		home, clearEnd = "\x1b[H", "\x1b[J"
		endLine        = "\x1b[K\r\n"
	)
	c.ctx = untilSignal(c.ctx)
	keys := make(chan byte)
	if before, err := term.MakeRaw(int(os.Stdin.Fd())); err == nil {
		defer func() { _ = term.Restore(int(os.Stdin.Fd()), before) }()
		go readKeys(keys)
	}
	fmt.Fprint(c.out, enter)
	defer fmt.Fprint(c.out, leave)

	samples, failed := make(chan topSample), make(chan error, 1)
	go func() {
		for range time.Tick(delay) {
			next, err := c.sample()
			if err != nil {
				failed <- err
				return
			}
			samples <- next
		}
	}()
	for {
		cols, rows, err := term.GetSize(int(os.Stdout.Fd()))
		if err != nil || cols == 0 {
			cols, rows = 80, 24
		}
		fmt.Fprint(c.out, home, strings.Join(v.render(sample, rows, cols), endLine), clearEnd)
		if err := c.out.Flush(); err != nil {
			return err
		}
		select {
		case sample = <-samples:
		case key, open := <-keys:
			if !open || !v.press(key) {
				return nil
			}
		case err := <-failed:
			if c.ctx.Err() == nil {
				return err
			}
		case <-c.ctx.Done():
			return nil
		}
	}
}

func readKeys(keys chan<- byte) {
	defer close(keys)
	for key := make([]byte, 1); ; keys <- key[0] {
		if _, err := os.Stdin.Read(key); err != nil {
			return
		}
	}
}

// press reports whether to go on. It ignores Enter, which Hadoop's needs after each key.
func (v *topView) press(key byte) bool {
	const ctrlC = 3
	switch {
	case key == '\r' || key == '\n':
	case key == ctrlC, key == 'q' && !v.choosing:
		return false
	case v.choosing:
		if v.choosing = false; slices.ContainsFunc(topColumns, func(c topColumn) bool { return c.key == key }) {
			v.sortBy = key
		}
	case key == 's' || key == 'h':
		v.choosing = true
	case key == 'r':
		v.ascending = !v.ascending
	}
	return true
}
