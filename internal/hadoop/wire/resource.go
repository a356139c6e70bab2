package wire

import (
	"math"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// EncodeResource returns an amount's message.
func (c Codec) EncodeResource(v resource.Vector) *yarnpb.Resource {
	m := &yarnpb.Resource{Memory: new(v[resource.Memory]), VirtualCores: new(int32(min(v[resource.VCores], math.MaxInt32)))}
	for i := resource.VCores + 1; i < c.Types.Len(); i++ {
		t := c.Types.At(i)
		m.ResourceValueMap = append(m.ResourceValueMap, &yarnpb.ResourceInformation{
			Key: &t.Name, Value: new(v[i]), Units: &t.Unit, Type: yarnpb.ResourceTypes_COUNTABLE.Enum(),
		})
	}
	return m
}

// DecodeResource returns an amount, without the resources that c does not know.
func (c Codec) DecodeResource(m *yarnpb.Resource) resource.Vector {
	v, _ := c.decodeWanted(m)
	return v
}

// decodeWanted also says what it left out: a request that lost a resource would
// be granted a container that cannot do its job.
func (c Codec) decodeWanted(m *yarnpb.Resource) (v resource.Vector, err error) {
	for _, info := range m.GetResourceValueMap() {
		i, known := c.Types.Index(info.GetKey())
		switch {
		case info.GetValue() == 0 || known && i <= resource.VCores:
		case !known:
			err = protocol.Refuse(protocol.ErrBadRequest,
				"this cluster has no resource named %q: list it in yarn.resource-types, or do not ask for it", info.GetKey())
		default:
			amount, unitErr := resource.Convert(info.GetValue(), info.GetUnits(), c.Types.At(i).Unit)
			if unitErr != nil {
				err = protocol.Refuse(protocol.ErrBadRequest, "resource %q: %v", info.GetKey(), unitErr)
			}
			v[i] = amount
		}
	}
	v[resource.Memory], v[resource.VCores] = m.GetMemory(), int64(m.GetVirtualCores())
	return v, err
}

// EncodeTypes lists the resource types.
func (c Codec) EncodeTypes() []*yarnpb.ResourceTypeInfo {
	infos := make([]*yarnpb.ResourceTypeInfo, c.Types.Len())
	for i := range infos {
		t := c.Types.At(i)
		infos[i] = &yarnpb.ResourceTypeInfo{Name: &t.Name, Units: &t.Unit, Type: yarnpb.ResourceTypes_COUNTABLE.Enum()}
	}
	return infos
}

// DecodeTypes is the inverse of [Codec.EncodeTypes].
func DecodeTypes(infos []*yarnpb.ResourceTypeInfo) (resource.Types, error) {
	var extra []resource.Type
	for _, info := range infos {
		if _, standard := (resource.Types{}).Index(info.GetName()); !standard {
			extra = append(extra, resource.Type{Name: info.GetName(), Unit: info.GetUnits()})
		}
	}
	return resource.NewTypes(extra...)
}

// EncodeAsk returns a request's message, which cannot say that it is a gang.
func (c Codec) EncodeAsk(r resource.Request) *yarnpb.ResourceRequest {
	return &yarnpb.ResourceRequest{
		Priority:            EncodePriority(r.Priority),
		ResourceName:        &r.Place,
		Capability:          c.EncodeResource(r.Size),
		NumContainers:       &r.Count,
		RelaxLocality:       new(!r.Strict),
		NodeLabelExpression: unlessEmpty(r.Label),
		AllocationRequestId: &r.ID,
	}
}

func (c Codec) decodeAsks(ms []*yarnpb.ResourceRequest) ([]resource.Request, error) {
	var asks []resource.Request
	for _, m := range ms {
		size, err := c.decodeWanted(m.GetCapability())
		if err != nil {
			return nil, err
		}
		asks = append(asks, resource.Request{
			Priority: m.GetPriority().GetPriority(),
			ID:       m.GetAllocationRequestId(),
			Size:     size,
			Place:    m.GetResourceName(),
			Count:    m.GetNumContainers(),
			Strict:   !m.GetRelaxLocality(),
			Label:    m.GetNodeLabelExpression(),
		})
	}
	return asks, nil
}

func encodeUsage(u protocol.Usage) *yarnpb.ResourceUtilization {
	return &yarnpb.ResourceUtilization{Pmem: &u.MemoryMB, Vmem: &u.VirtualMB, Cpu: &u.Cores}
}

func decodeUsage(m *yarnpb.ResourceUtilization) protocol.Usage {
	return protocol.Usage{MemoryMB: m.GetPmem(), VirtualMB: m.GetVmem(), Cores: m.GetCpu()}
}
