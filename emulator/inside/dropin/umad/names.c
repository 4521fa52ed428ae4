/* The specification's names for classes, methods, attributes and statuses. */
#include <infiniband/umad_sa.h>
#include <infiniband/umad_sm.h>
#include <infiniband/umad_str.h>

#include "emulator/inside/protocol/mad.h"

/* Each list ends with the name for all else. */
struct name {
    int32_t value;
    const char *text;
};

#define OTHERWISE(text)                                                                                      \
    {                                                                                                        \
        -1, text                                                                                             \
    }

static const char *look_up(const struct name *names, int32_t value)
{
    while (names->value >= 0 && names->value != value)
        names++;
    return names->text;
}

const char *umad_class_str(uint8_t mgmt_class)
{
    static const struct name names[] = {
        {UMAD_CLASS_SUBN_LID_ROUTED, "Subn"},
        {UMAD_CLASS_SUBN_DIRECTED_ROUTE, "Subn"},
        {UMAD_CLASS_SUBN_ADM, "SubnAdm"},
        {UMAD_CLASS_PERF_MGMT, "Perf"},
        {UMAD_CLASS_BM, "BM"},
        {UMAD_CLASS_DEVICE_MGMT, "DevMgt"},
        {UMAD_CLASS_CM, "ComMgt"},
        {UMAD_CLASS_SNMP, "SNMP"},
        {UMAD_CLASS_CONG_MGMT, "CongestionManagement"},
        OTHERWISE("<unknown>"),
    };

    if (mad_class_has_oui(mgmt_class) ||
        (mgmt_class >= UMAD_CLASS_VENDOR_RANGE1_START && mgmt_class <= UMAD_CLASS_VENDOR_RANGE1_END))
        return "Vendor";
    return look_up(names, mgmt_class);
}

const char *umad_method_str(uint8_t mgmt_class, uint8_t method)
{
    static const struct name common[] = {
        {UMAD_METHOD_GET, "Get"},
        {UMAD_METHOD_SET, "Set"},
        {UMAD_METHOD_GET_RESP, "GetResp"},
        {UMAD_METHOD_SEND, "Send"},
        {UMAD_METHOD_TRAP, "Trap"},
        {UMAD_METHOD_REPORT, "Report"},
        {UMAD_METHOD_REPORT_RESP, "ReportResp"},
        {UMAD_METHOD_TRAP_REPRESS, "TrapRepress"},
        OTHERWISE("<unknown>"),
    };
    static const struct name administration[] = {
        {UMAD_SA_METHOD_GET_TABLE, "GetTable"},
        {UMAD_SA_METHOD_GET_TABLE_RESP, "GetTableResp"},
        {UMAD_SA_METHOD_DELETE, "Delete"},
        {UMAD_SA_METHOD_DELETE_RESP, "DeleteResp"},
        {UMAD_SA_METHOD_GET_MULTI, "GetMulti"},
        {UMAD_SA_METHOD_GET_MULTI_RESP, "GetMultiResp"},
        {UMAD_SA_METHOD_GET_TRACE_TABLE, "GetTraceTable"},
        OTHERWISE(NULL),
    };
    const char *own = mgmt_class == UMAD_CLASS_SUBN_ADM ? look_up(administration, method) : NULL;

    return own ? own : look_up(common, method);
}

static const struct name management_attributes[] = {
    {UMAD_SM_ATTR_NODE_DESC, "NodeDescription"},
    {UMAD_SM_ATTR_NODE_INFO, "NodeInfo"},
    {UMAD_SM_ATTR_SWITCH_INFO, "SwitchInfo"},
    {UMAD_SM_ATTR_GUID_INFO, "GUIDInfo"},
    {UMAD_SM_ATTR_PORT_INFO, "PortInfo"},
    {UMAD_SM_ATTR_PKEY_TABLE, "P_KeyTable"},
    {UMAD_SM_ATTR_SLVL_TABLE, "SLtoVLMappingTable"},
    {UMAD_SM_ATTR_VL_ARB_TABLE, "VLArbitrationTable"},
    {UMAD_SM_ATTR_LINEAR_FT, "LinearForwardingTable"},
    {UMAD_SM_ATTR_MCAST_FT, "MulticastForwardingTable"},
    {UMAD_SM_ATTR_SM_INFO, "SMInfo"},
    OTHERWISE(NULL),
};

static const struct name administration_attributes[] = {
    {UMAD_SA_ATTR_NODE_REC, "NodeRecord"},
    {UMAD_SA_ATTR_PORT_INFO_REC, "PortInfoRecord"},
    {UMAD_SA_ATTR_SWITCH_INFO_REC, "SwitchInfoRecord"},
    {UMAD_SA_ATTR_SM_INFO_REC, "SMInfoRecord"},
    {UMAD_SA_ATTR_LINK_REC, "LinkRecord"},
    {UMAD_SA_ATTR_SERVICE_REC, "ServiceRecord"},
    {UMAD_SA_ATTR_PATH_REC, "PathRecord"},
    {UMAD_SA_ATTR_MCMEMBER_REC, "MCMemberRecord"},
    OTHERWISE(NULL),
};

const char *umad_attribute_str(uint8_t mgmt_class, __be16 attr_id)
{
    static const struct name common[] = {
        {UMAD_ATTR_CLASS_PORT_INFO, "Class Port Info"},
        {UMAD_ATTR_NOTICE, "Notice"},
        {UMAD_ATTR_INFORM_INFO, "Inform Info"},
        OTHERWISE("<unknown>"),
    };
    const char *own = NULL;

    if (mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED || mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE)
        own = look_up(management_attributes, be16toh(attr_id));
    else if (mgmt_class == UMAD_CLASS_SUBN_ADM)
        own = look_up(administration_attributes, be16toh(attr_id));
    return own ? own : look_up(common, be16toh(attr_id));
}

const char *umad_common_mad_status_str(__be16 status)
{
    static const struct name names[] = {
        {UMAD_STATUS_BUSY, "Busy"},
        {UMAD_STATUS_REDIRECT, "Redirection required"},
        {UMAD_STATUS_BAD_VERSION, "Bad Version"},
        {UMAD_STATUS_METHOD_NOT_SUPPORTED, "Method not supported"},
        {UMAD_STATUS_ATTR_NOT_SUPPORTED, "Method/Attribute combo not supported"},
        {UMAD_STATUS_INVALID_ATTR_VALUE, "Invalid attribute/modifier field"},
        OTHERWISE("Success"),
    };

    return look_up(names, be16toh(status) & ~UMAD_STATUS_CLASS_MASK);
}

const char *umad_sa_mad_status_str(__be16 status)
{
    static const struct name names[] = {
        {UMAD_SA_STATUS_SUCCESS, "Success"},
        {UMAD_SA_STATUS_NO_RESOURCES, "No Resources"},
        {UMAD_SA_STATUS_REQ_INVALID, "Request Invalid"},
        {UMAD_SA_STATUS_NO_RECORDS, "No Records"},
        {UMAD_SA_STATUS_TOO_MANY_RECORDS, "Too Many Records"},
        {UMAD_SA_STATUS_INVALID_GID, "Invalid GID"},
        {UMAD_SA_STATUS_INSUF_COMPS, "Insufficient Components"},
        {UMAD_SA_STATUS_REQ_DENIED, "Request Denied"},
        OTHERWISE("Undefined Error"),
    };

    return look_up(names, be16toh(status) >> 8);
}
