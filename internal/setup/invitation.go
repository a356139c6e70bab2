package setup

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// Invitation is all that a machine needs to join a cluster, its secret included.
type Invitation struct {
	secret access.Secret
	keys   []conf.Property
}

const (
	invitationPrefix   = "bobbin1-"
	maxInvitationBytes = 64 << 10
)

// sharedKey matches the keys that say where a cluster is.
var sharedKey = regexp.MustCompile(`^(fs\.defaultFS|mapreduce\.jobhistory\.address|yarn\.resource-types.*|` +
	`yarn\.resourcemanager\.(cluster-id|ha\.enabled|ha\.rm-ids|(hostname|((scheduler|resource-tracker|admin|webapp)\.)?address)(\..+)?))$`)

func invite(secret access.Secret, config *conf.Config) Invitation {
	i, r := Invitation{secret: secret}, config.Reader()
	for _, p := range config.All() {
		if sharedKey.MatchString(p.Key) {
			i.keys = append(i.keys, conf.Property{Key: p.Key, Value: r.String(p.Key, "")})
		}
	}
	return i
}

// Text returns the invitation as one word. Its checksum catches one that was copied in part.
func (i Invitation) Text() string {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write(i.secret[:]) // a Buffer never fails
	for _, p := range i.keys {
		fmt.Fprintf(w, "%s=%s\n", url.QueryEscape(p.Key), url.QueryEscape(p.Value))
	}
	w.Close()
	return invitationPrefix + base64.RawURLEncoding.EncodeToString(packed.Bytes())
}

// ParseInvitation reads the word, or the whole line that holds it, even if a terminal has folded it.
func ParseInvitation(text string) (*Invitation, error) {
	damaged := errors.New("that is not a whole invitation: copy again the line that `bobbin init` prints on a machine of the cluster")
	_, word, _ := strings.Cut(text, invitationPrefix)
	packed, err := base64.RawURLEncoding.DecodeString(strings.Trim(strings.Join(strings.Fields(word), ""), `'"`))
	if err != nil {
		return nil, damaged
	}
	r, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, damaged
	}
	plain, err := io.ReadAll(io.LimitReader(r, maxInvitationBytes))
	i := new(Invitation)
	if err != nil || len(plain) == maxInvitationBytes || copy(i.secret[:], plain) < len(i.secret) {
		return nil, damaged
	}
	for line := range strings.FieldsSeq(string(plain[len(i.secret):])) {
		key, value, _ := strings.Cut(line, "=")
		key, keyErr := url.QueryUnescape(key)
		value, valueErr := url.QueryUnescape(value)
		if keyErr != nil || valueErr != nil || !sharedKey.MatchString(key) {
			return nil, damaged
		}
		i.keys = append(i.keys, conf.Property{Key: key, Value: value})
	}
	return i, nil
}
