package access

import (
	"net/http"

	"github.com/bobbin-cluster/bobbin/internal/id"
)

// Viewer returns a check of the applications that a request may look at, for a
// handler behind [Gate.Protect] that shows several.
func (g *Gate) Viewer(r *http.Request, a Authority) func(id.App) error {
	conn := r.Context().Value(connectionKey{}).(connection)
	said, err := g.says(r, conn, a)
	var claim Claim
	if err == nil {
		claim, err = claimOf(conn.peer(), said)
	}
	return func(app id.App) error {
		if err != nil {
			return err
		}
		_, err := judge(r.Context(), a, claim, app, said)
		return err
	}
}
