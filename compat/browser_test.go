//go:build compat

package compat

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// browser is a tab of headless Chromium. A script's exception, or a breach of a page's policy, fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func startBrowser(t *testing.T) browser {
	path, err := exec.LookPath("chromium")
	must(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("no-proxy-server", true), chromedp.WindowSize(1280, 800))
	for _, flag := range []string{"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, expire := context.WithTimeout(context.Background(), 2*patience)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b, done := browser{t, ctx}, make(chan struct{})
	messages := chromedp.Console(ctx)
	go func() {
		defer close(done)
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || strings.Contains(m.Text, "Content Security Policy") {
				t.Errorf("the browser says, at %s: %v", m.URL, m)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		closeBrowser()
		expire()
		<-done
	})
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

// eval returns a script's value as text.
func (b browser) eval(script string) (string, error) {
	return chromedp.Run(b.ctx, chromedp.Evaluate[string]("Promise.resolve("+script+").then(String)", chromedp.EvalAwaitPromise))
}

// await waits until a script's value holds a text.
func (b browser) await(script, want string) {
	b.t.Helper()
	eventually(b.t, func() error {
		got, err := b.eval(script)
		if err == nil && !strings.Contains(got, want) {
			err = fmt.Errorf("want %q from %s, got:\n%s", want, script, got)
		}
		return err
	})
}

// shows waits until an element holds a text.
func (b browser) shows(selector, want string) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q)?.innerText", selector), want)
}

// press works a control from the keyboard. Chromium drops keys that come soon after
// it has changed pages, so the key is sent until the control has had its click.
func (b browser) press(selector string) {
	b.t.Helper()
	eventually(b.t, func() error {
		b.await(fmt.Sprintf(`(e => (e?.focus(), e?.addEventListener("click", () => { window.unpressed = false }), window.unpressed = true,
			e === document.activeElement))(document.querySelector(%q))`, selector), "true")
		b.do(chromedp.KeyEvent("\r"))
		// A page that is being left gives an error, and the next has no such variable.
		if unpressed, _ := b.eval("window.unpressed"); unpressed == "true" {
			return fmt.Errorf("%s does not answer to the Enter key", selector)
		}
		return nil
	})
}
