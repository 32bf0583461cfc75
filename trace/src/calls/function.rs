//! The recorded MPI functions. A large-count `_c` form is recorded as its plain form.

use serde::{Deserialize, Serialize};

/// What kind of thing a function does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Environment,
    Clock,
    /// Sends or receives, and blocks.
    Transfer,
    /// Starts a send or receive, and returns.
    Post,
    /// Makes, cancels or frees a request.
    Request,
    /// Blocks until a message has arrived.
    Probe,
    Wait,
    /// A test or probe that may come back with nothing.
    Poll,
    /// Blocks. Making a communicator or a persistent collective is one too, on the parent.
    Collective(Flow),
    PostCollective(Flow),
    /// Works on a file, a window or partitions. It has digests, and no operations.
    Access,
}

/// Whose contributions a member's result of a collective depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    None,
    FromRoot,
    /// Only the root has a result.
    ToRoot,
    /// Everyone's; in an intercommunicator, the other group's.
    All,
    /// Those of the members before it, and for `MPI_Scan` its own.
    Prefix,
    /// Those of [`super::Communicator::sources`].
    Neighbors,
}

macro_rules! functions {
    ($($code:literal $variant:ident $name:literal $class:ident $(($flow:ident))?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(into = "u16", try_from = "u16")]
        #[repr(u16)]
        pub enum Function {
            $($variant = $code,)*
        }

        impl Function {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub const fn from_code(code: u16) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// As in C, such as `MPI_Recv`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            #[inline]
            pub const fn class(self) -> Class {
                match self {
                    $(Self::$variant => Class::$class $((Flow::$flow))?,)*
                }
            }
        }
    };
}

impl Function {
    /// The number in the log and in an `MPI_CALL` token.
    pub const fn code(self) -> u16 {
        self as u16
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|f| f.name() == name)
    }

    #[inline]
    pub const fn is_poll(self) -> bool {
        matches!(self.class(), Class::Poll)
    }

    pub const fn is_clock(self) -> bool {
        matches!(self.class(), Class::Clock)
    }

    pub const fn is_access(self) -> bool {
        matches!(self.class(), Class::Access)
    }

    pub fn reads_file(self) -> bool {
        let name = self.name();
        name.starts_with("MPI_File_read") || name.starts_with("MPI_File_iread")
    }

    /// Whether release 0.1 left its calls out of the log.
    pub const fn is_new_in_format_2(self) -> bool {
        self.code() >= Self::FileOpen.code()
    }

    /// Whether it may complete some of its requests and leave the others.
    pub const fn picks(self) -> bool {
        use Function::*;
        matches!(self, Waitany | Waitsome | Testany | Testsome)
            || matches!(self, RequestGetStatusAny | RequestGetStatusSome)
    }

    /// Whether the requests that it reports stay active.
    pub const fn peeks(self) -> bool {
        use Function::*;
        matches!(self, RequestGetStatus | RequestGetStatusAll)
            || matches!(self, RequestGetStatusAny | RequestGetStatusSome)
    }

    pub const fn is_collective(self) -> bool {
        self.flow().is_some()
    }

    /// `None` unless this is a collective.
    pub const fn flow(self) -> Option<Flow> {
        match self.class() {
            Class::Collective(flow) | Class::PostCollective(flow) => Some(flow),
            _ => None,
        }
    }

    /// Whether the result is computed from the contributions, in an order that MPI may choose.
    pub const fn is_reduction(self) -> bool {
        use Function::*;
        matches!(self, Reduce | Ireduce | ReduceInit)
            || matches!(self, Allreduce | Iallreduce | AllreduceInit)
            || matches!(self, ReduceScatter | IreduceScatter | ReduceScatterInit)
            || matches!(
                self,
                ReduceScatterBlock | IreduceScatterBlock | ReduceScatterBlockInit
            )
            || matches!(self.flow(), Some(Flow::Prefix))
    }
}

impl From<Function> for u16 {
    fn from(function: Function) -> Self {
        function.code()
    }
}

impl TryFrom<u16> for Function {
    type Error = &'static str;

    fn try_from(code: u16) -> Result<Self, Self::Error> {
        Self::from_code(code).ok_or("an unknown MPI function")
    }
}

impl std::fmt::Display for Function {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(self.name())
    }
}

functions! {
    1 Init "MPI_Init" Environment;
    2 InitThread "MPI_Init_thread" Environment;
    3 Finalize "MPI_Finalize" Environment;
    4 Abort "MPI_Abort" Environment;
    5 Wtime "MPI_Wtime" Clock;
    10 Send "MPI_Send" Transfer;
    11 Bsend "MPI_Bsend" Transfer;
    12 Ssend "MPI_Ssend" Transfer;
    13 Rsend "MPI_Rsend" Transfer;
    14 Recv "MPI_Recv" Transfer;
    15 Sendrecv "MPI_Sendrecv" Transfer;
    16 SendrecvReplace "MPI_Sendrecv_replace" Transfer;
    17 Mrecv "MPI_Mrecv" Transfer;
    20 Isend "MPI_Isend" Post;
    21 Ibsend "MPI_Ibsend" Post;
    22 Issend "MPI_Issend" Post;
    23 Irsend "MPI_Irsend" Post;
    24 Irecv "MPI_Irecv" Post;
    25 Isendrecv "MPI_Isendrecv" Post;
    26 IsendrecvReplace "MPI_Isendrecv_replace" Post;
    27 Imrecv "MPI_Imrecv" Post;
    28 Start "MPI_Start" Post;
    29 Startall "MPI_Startall" Post;
    30 SendInit "MPI_Send_init" Request;
    31 BsendInit "MPI_Bsend_init" Request;
    32 SsendInit "MPI_Ssend_init" Request;
    33 RsendInit "MPI_Rsend_init" Request;
    34 RecvInit "MPI_Recv_init" Request;
    35 Cancel "MPI_Cancel" Request;
    36 RequestFree "MPI_Request_free" Request;
    40 Probe "MPI_Probe" Probe;
    41 Mprobe "MPI_Mprobe" Probe;
    42 Wait "MPI_Wait" Wait;
    43 Waitall "MPI_Waitall" Wait;
    44 Waitany "MPI_Waitany" Wait;
    45 Waitsome "MPI_Waitsome" Wait;
    46 Iprobe "MPI_Iprobe" Poll;
    47 Improbe "MPI_Improbe" Poll;
    48 Test "MPI_Test" Poll;
    49 Testall "MPI_Testall" Poll;
    50 Testany "MPI_Testany" Poll;
    51 Testsome "MPI_Testsome" Poll;
    52 RequestGetStatus "MPI_Request_get_status" Poll;
    60 Barrier "MPI_Barrier" Collective(None);
    61 Bcast "MPI_Bcast" Collective(FromRoot);
    62 Scatter "MPI_Scatter" Collective(FromRoot);
    63 Scatterv "MPI_Scatterv" Collective(FromRoot);
    64 Gather "MPI_Gather" Collective(ToRoot);
    65 Gatherv "MPI_Gatherv" Collective(ToRoot);
    66 Reduce "MPI_Reduce" Collective(ToRoot);
    67 Allgather "MPI_Allgather" Collective(All);
    68 Allgatherv "MPI_Allgatherv" Collective(All);
    69 Alltoall "MPI_Alltoall" Collective(All);
    70 Alltoallv "MPI_Alltoallv" Collective(All);
    71 Alltoallw "MPI_Alltoallw" Collective(All);
    72 Allreduce "MPI_Allreduce" Collective(All);
    73 ReduceScatter "MPI_Reduce_scatter" Collective(All);
    74 ReduceScatterBlock "MPI_Reduce_scatter_block" Collective(All);
    75 Scan "MPI_Scan" Collective(Prefix);
    76 Exscan "MPI_Exscan" Collective(Prefix);
    77 NeighborAllgather "MPI_Neighbor_allgather" Collective(Neighbors);
    78 NeighborAllgatherv "MPI_Neighbor_allgatherv" Collective(Neighbors);
    79 NeighborAlltoall "MPI_Neighbor_alltoall" Collective(Neighbors);
    80 NeighborAlltoallv "MPI_Neighbor_alltoallv" Collective(Neighbors);
    81 NeighborAlltoallw "MPI_Neighbor_alltoallw" Collective(Neighbors);
    90 Ibarrier "MPI_Ibarrier" PostCollective(None);
    91 Ibcast "MPI_Ibcast" PostCollective(FromRoot);
    92 Iscatter "MPI_Iscatter" PostCollective(FromRoot);
    93 Iscatterv "MPI_Iscatterv" PostCollective(FromRoot);
    94 Igather "MPI_Igather" PostCollective(ToRoot);
    95 Igatherv "MPI_Igatherv" PostCollective(ToRoot);
    96 Ireduce "MPI_Ireduce" PostCollective(ToRoot);
    97 Iallgather "MPI_Iallgather" PostCollective(All);
    98 Iallgatherv "MPI_Iallgatherv" PostCollective(All);
    99 Ialltoall "MPI_Ialltoall" PostCollective(All);
    100 Ialltoallv "MPI_Ialltoallv" PostCollective(All);
    101 Ialltoallw "MPI_Ialltoallw" PostCollective(All);
    102 Iallreduce "MPI_Iallreduce" PostCollective(All);
    103 IreduceScatter "MPI_Ireduce_scatter" PostCollective(All);
    104 IreduceScatterBlock "MPI_Ireduce_scatter_block" PostCollective(All);
    105 Iscan "MPI_Iscan" PostCollective(Prefix);
    106 Iexscan "MPI_Iexscan" PostCollective(Prefix);
    107 IneighborAllgather "MPI_Ineighbor_allgather" PostCollective(Neighbors);
    108 IneighborAllgatherv "MPI_Ineighbor_allgatherv" PostCollective(Neighbors);
    109 IneighborAlltoall "MPI_Ineighbor_alltoall" PostCollective(Neighbors);
    110 IneighborAlltoallv "MPI_Ineighbor_alltoallv" PostCollective(Neighbors);
    111 IneighborAlltoallw "MPI_Ineighbor_alltoallw" PostCollective(Neighbors);
    120 CommDup "MPI_Comm_dup" Collective(None);
    121 CommDupWithInfo "MPI_Comm_dup_with_info" Collective(None);
    122 CommSplit "MPI_Comm_split" Collective(None);
    123 CommSplitType "MPI_Comm_split_type" Collective(None);
    124 CommCreate "MPI_Comm_create" Collective(None);
    125 CommCreateGroup "MPI_Comm_create_group" Collective(None);
    126 CommCreateFromGroup "MPI_Comm_create_from_group" Collective(None);
    127 CartCreate "MPI_Cart_create" Collective(None);
    128 CartSub "MPI_Cart_sub" Collective(None);
    129 GraphCreate "MPI_Graph_create" Collective(None);
    130 DistGraphCreate "MPI_Dist_graph_create" Collective(None);
    131 DistGraphCreateAdjacent "MPI_Dist_graph_create_adjacent" Collective(None);
    132 IntercommCreate "MPI_Intercomm_create" Collective(None);
    133 IntercommCreateFromGroups "MPI_Intercomm_create_from_groups" Collective(None);
    134 IntercommMerge "MPI_Intercomm_merge" Collective(None);
    140 CommIdup "MPI_Comm_idup" PostCollective(None);
    141 CommIdupWithInfo "MPI_Comm_idup_with_info" PostCollective(None);
    142 CommFree "MPI_Comm_free" Environment;

    150 FileOpen "MPI_File_open" Access;
    151 FileClose "MPI_File_close" Access;
    152 FileSetSize "MPI_File_set_size" Access;
    153 FileSetView "MPI_File_set_view" Access;
    154 FileSeek "MPI_File_seek" Access;
    155 FileSeekShared "MPI_File_seek_shared" Access;
    156 FileWrite "MPI_File_write" Access;
    157 FileWriteAll "MPI_File_write_all" Access;
    158 FileWriteShared "MPI_File_write_shared" Access;
    159 FileWriteOrdered "MPI_File_write_ordered" Access;
    160 FileWriteAt "MPI_File_write_at" Access;
    161 FileWriteAtAll "MPI_File_write_at_all" Access;
    162 FileIwrite "MPI_File_iwrite" Access;
    163 FileIwriteAll "MPI_File_iwrite_all" Access;
    164 FileIwriteShared "MPI_File_iwrite_shared" Access;
    165 FileIwriteAt "MPI_File_iwrite_at" Access;
    166 FileIwriteAtAll "MPI_File_iwrite_at_all" Access;
    167 FileWriteAllBegin "MPI_File_write_all_begin" Access;
    168 FileWriteOrderedBegin "MPI_File_write_ordered_begin" Access;
    169 FileWriteAtAllBegin "MPI_File_write_at_all_begin" Access;
    170 FileRead "MPI_File_read" Access;
    171 FileReadAll "MPI_File_read_all" Access;
    172 FileReadShared "MPI_File_read_shared" Access;
    173 FileReadOrdered "MPI_File_read_ordered" Access;
    174 FileReadAt "MPI_File_read_at" Access;
    175 FileReadAtAll "MPI_File_read_at_all" Access;
    176 FileIread "MPI_File_iread" Access;
    177 FileIreadAll "MPI_File_iread_all" Access;
    178 FileIreadShared "MPI_File_iread_shared" Access;
    179 FileIreadAt "MPI_File_iread_at" Access;
    180 FileIreadAtAll "MPI_File_iread_at_all" Access;
    181 FileReadAllBegin "MPI_File_read_all_begin" Access;
    182 FileReadOrderedBegin "MPI_File_read_ordered_begin" Access;
    183 FileReadAtAllBegin "MPI_File_read_at_all_begin" Access;
    184 FileReadAllEnd "MPI_File_read_all_end" Access;
    185 FileReadOrderedEnd "MPI_File_read_ordered_end" Access;
    186 FileReadAtAllEnd "MPI_File_read_at_all_end" Access;
    187 WinCreate "MPI_Win_create" Access;
    188 WinAllocate "MPI_Win_allocate" Access;
    189 WinFree "MPI_Win_free" Access;
    190 WinFence "MPI_Win_fence" Access;
    191 WinStart "MPI_Win_start" Access;
    192 WinComplete "MPI_Win_complete" Access;
    193 WinWait "MPI_Win_wait" Access;
    194 WinLock "MPI_Win_lock" Access;
    195 WinLockAll "MPI_Win_lock_all" Access;
    196 WinUnlock "MPI_Win_unlock" Access;
    197 WinUnlockAll "MPI_Win_unlock_all" Access;
    198 WinFlush "MPI_Win_flush" Access;
    199 WinFlushLocal "MPI_Win_flush_local" Access;
    200 WinFlushAll "MPI_Win_flush_all" Access;
    201 WinFlushLocalAll "MPI_Win_flush_local_all" Access;
    202 Put "MPI_Put" Access;
    203 Rput "MPI_Rput" Access;
    204 Get "MPI_Get" Access;
    205 Rget "MPI_Rget" Access;
    206 Accumulate "MPI_Accumulate" Access;
    207 Raccumulate "MPI_Raccumulate" Access;
    208 GetAccumulate "MPI_Get_accumulate" Access;
    209 RgetAccumulate "MPI_Rget_accumulate" Access;
    210 FetchAndOp "MPI_Fetch_and_op" Access;
    211 CompareAndSwap "MPI_Compare_and_swap" Access;
    212 PsendInit "MPI_Psend_init" Access;
    213 PrecvInit "MPI_Precv_init" Access;
    214 Pready "MPI_Pready" Access;
    215 PreadyRange "MPI_Pready_range" Access;
    216 PreadyList "MPI_Pready_list" Access;
    217 Parrived "MPI_Parrived" Poll;
    218 WinTest "MPI_Win_test" Poll;
    219 RequestGetStatusAll "MPI_Request_get_status_all" Poll;
    220 RequestGetStatusAny "MPI_Request_get_status_any" Poll;
    221 RequestGetStatusSome "MPI_Request_get_status_some" Poll;
    222 SessionInit "MPI_Session_init" Environment;
    223 SessionFinalize "MPI_Session_finalize" Environment;
    230 BarrierInit "MPI_Barrier_init" Collective(None);
    231 BcastInit "MPI_Bcast_init" Collective(FromRoot);
    232 ScatterInit "MPI_Scatter_init" Collective(FromRoot);
    233 ScattervInit "MPI_Scatterv_init" Collective(FromRoot);
    234 GatherInit "MPI_Gather_init" Collective(ToRoot);
    235 GathervInit "MPI_Gatherv_init" Collective(ToRoot);
    236 ReduceInit "MPI_Reduce_init" Collective(ToRoot);
    237 AllgatherInit "MPI_Allgather_init" Collective(All);
    238 AllgathervInit "MPI_Allgatherv_init" Collective(All);
    239 AlltoallInit "MPI_Alltoall_init" Collective(All);
    240 AlltoallvInit "MPI_Alltoallv_init" Collective(All);
    241 AlltoallwInit "MPI_Alltoallw_init" Collective(All);
    242 AllreduceInit "MPI_Allreduce_init" Collective(All);
    243 ReduceScatterInit "MPI_Reduce_scatter_init" Collective(All);
    244 ReduceScatterBlockInit "MPI_Reduce_scatter_block_init" Collective(All);
    245 ScanInit "MPI_Scan_init" Collective(Prefix);
    246 ExscanInit "MPI_Exscan_init" Collective(Prefix);
    247 NeighborAllgatherInit "MPI_Neighbor_allgather_init" Collective(Neighbors);
    248 NeighborAllgathervInit "MPI_Neighbor_allgatherv_init" Collective(Neighbors);
    249 NeighborAlltoallInit "MPI_Neighbor_alltoall_init" Collective(Neighbors);
    250 NeighborAlltoallvInit "MPI_Neighbor_alltoallv_init" Collective(Neighbors);
    251 NeighborAlltoallwInit "MPI_Neighbor_alltoallw_init" Collective(Neighbors);
}
