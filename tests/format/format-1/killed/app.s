	.text
	.file	"killed.c"
	.globl	main                            # -- Begin function main
	.p2align	4, 0x90
	.type	main,@function
main:                                   # @main
.Lfunc_begin0:
	.file	0 "/mnt/killed" "killed.c" md5 0x4e88bc8dbefc560fc8797b7c0801b08f
	.loc	0 7 0                           # killed.c:7:0
	.cfi_startproc
# %bb.0:                                # %entry
	pushq	%rbp
	.cfi_def_cfa_offset 16
	pushq	%r15
	.cfi_def_cfa_offset 24
	pushq	%r14
	.cfi_def_cfa_offset 32
	pushq	%r13
	.cfi_def_cfa_offset 40
	pushq	%r12
	.cfi_def_cfa_offset 48
	pushq	%rbx
	.cfi_def_cfa_offset 56
	subq	$40, %rsp
	.cfi_def_cfa_offset 96
	.cfi_offset %rbx, -56
	.cfi_offset %r12, -48
	.cfi_offset %r13, -40
	.cfi_offset %r14, -32
	.cfi_offset %r15, -24
	.cfi_offset %rbp, -16
	movq	%fs:provscope.slot.1@TPOFF, %rbp
	movq	(%rbp), %rax
	cmpq	8(%rbp), %rax
	jae	.LBB0_12
.LBB0_1:
	movabsq	$-6143441166533388046, %rcx     # imm = 0xAABE1CCEF24418F2
	movq	%rcx, (%rax)
	addq	$8, %rax
	movl	%edi, 20(%rsp)
	movq	%rsi, 24(%rsp)
.Ltmp0:
	.loc	0 9 5 prologue_end              # killed.c:9:5
	movq	%rax, (%rbp)
	leaq	20(%rsp), %rdi
	leaq	24(%rsp), %rsi
	callq	MPI_Init@PLT
.Ltmp1:
	.loc	0 10 5                          # killed.c:10:5
	movq	(%rbp), %rbx
	movb	$-15, (%rbx)
	incq	%rbx
	movq	8(%rbp), %r14
	movq	%rbx, (%rbp)
	movq	$0, 8(%rbp)
	movq	ompi_mpi_comm_world@GOTPCREL(%rip), %r12
	leaq	16(%rsp), %rsi
	movq	%r12, %rdi
	callq	MPI_Comm_rank@PLT
.Ltmp2:
	.loc	0 11 14                         # killed.c:11:14
	movq	%rbx, (%rbp)
	movq	%r14, 8(%rbp)
	movl	$1, 12(%rsp)
	movl	$1, %r14d
	movq	ompi_mpi_int@GOTPCREL(%rip), %r13
	.p2align	4, 0x90
.LBB0_2:                                # %for.body
                                        # =>This Inner Loop Header: Depth=1
	.loc	0 11 5 is_stmt 0                # killed.c:11:5
	movb	$1, (%rbx)
	.loc	0 12 23 is_stmt 1               # killed.c:12:23
	leaq	2(%rbx), %r15
	.loc	0 12 18 is_stmt 0               # killed.c:12:18
	cmpl	$1, 16(%rsp)
	.loc	0 12 23                         # killed.c:12:23
	jne	.LBB0_7
# %bb.3:                                # %land.lhs.true
                                        #   in Loop: Header=BB0_2 Depth=1
	.loc	0 0 23                          # killed.c:0:23
	movq	%r12, %r13
	.loc	0 12 23                         # killed.c:12:23
	movb	$1, 1(%rbx)
	.loc	0 12 40                         # killed.c:12:40
	movq	24(%rsp), %rax
	movq	8(%rax), %rdi
	.loc	0 12 35                         # killed.c:12:35
	movq	8(%rbp), %r12
	movq	%r15, (%rbp)
	movq	$0, 8(%rbp)
	callq	atoi@PLT
.Ltmp3:
	.loc	0 12 32                         # killed.c:12:32
	cmpl	%eax, %r14d
	sete	%cl
	.loc	0 12 13                         # killed.c:12:13
	movb	$2, %dl
	subb	%cl, %dl
	leaq	3(%rbx), %rcx
	.loc	0 12 32                         # killed.c:12:32
	movq	%r15, (%rbp)
	movq	%r12, 8(%rbp)
	.loc	0 12 13                         # killed.c:12:13
	movb	%dl, 2(%rbx)
	.loc	0 12 32                         # killed.c:12:32
	cmpl	%eax, %r14d
	.loc	0 12 13                         # killed.c:12:13
	jne	.LBB0_4
# %bb.6:                                # %if.then
                                        #   in Loop: Header=BB0_2 Depth=1
	.loc	0 13 13 is_stmt 1               # killed.c:13:13
	movq	%rcx, (%rbp)
	movl	$9, %edi
	callq	raise@PLT
.Ltmp4:
	movq	(%rbp), %r15
	movb	$-15, (%r15)
	incq	%r15
	jmp	.LBB0_5
	.p2align	4, 0x90
.LBB0_7:                                #   in Loop: Header=BB0_2 Depth=1
	.loc	0 12 23                         # killed.c:12:23
	movb	$2, 1(%rbx)
	jmp	.LBB0_8
	.p2align	4, 0x90
.LBB0_4:                                #   in Loop: Header=BB0_2 Depth=1
	.loc	0 0 23 is_stmt 0                # killed.c:0:23
	movq	%rcx, %r15
.LBB0_5:                                # %if.end
                                        #   in Loop: Header=BB0_2 Depth=1
	movq	%r13, %r12
	movq	ompi_mpi_int@GOTPCREL(%rip), %r13
.LBB0_8:                                # %if.end
                                        #   in Loop: Header=BB0_2 Depth=1
	.loc	0 14 9 is_stmt 1                # killed.c:14:9
	movq	%r15, (%rbp)
	leaq	12(%rsp), %rdi
	leaq	36(%rsp), %rsi
	movl	$1, %edx
	movq	%r13, %rcx
	movq	ompi_mpi_op_sum@GOTPCREL(%rip), %r8
	movq	%r12, %r9
	callq	MPI_Allreduce@PLT
.Ltmp5:
	.loc	0 15 5                          # killed.c:15:5
	movq	(%rbp), %rbx
	movb	$-15, (%rbx)
	incq	%rbx
	.loc	0 11 42                         # killed.c:11:42
	movl	12(%rsp), %r15d
	leal	1(%r15), %r14d
	movl	%r14d, 12(%rsp)
	.loc	0 11 5 is_stmt 0                # killed.c:11:5
	cmpq	8(%rbp), %rbx
	jae	.LBB0_14
# %bb.9:                                # %for.cond
                                        #   in Loop: Header=BB0_2 Depth=1
	.loc	0 11 31                         # killed.c:11:31
	cmpl	$5, %r15d
	.loc	0 11 5                          # killed.c:11:5
	jl	.LBB0_2
	jmp	.LBB0_10
.LBB0_14:                               #   in Loop: Header=BB0_2 Depth=1
	movq	%rbx, (%rbp)
	callq	provscope_refill_1.stub
.Ltmp6:
	movq	(%rbp), %rbx
	.loc	0 11 31                         # killed.c:11:31
	cmpl	$5, %r15d
	.loc	0 11 5                          # killed.c:11:5
	jl	.LBB0_2
.LBB0_10:                               # %for.end
	movb	$2, (%rbx)
	incq	%rbx
	.loc	0 16 12 is_stmt 1               # killed.c:16:12
	movq	%rbx, (%rbp)
	callq	MPI_Finalize@PLT
.Ltmp7:
	.loc	0 16 5 is_stmt 0                # killed.c:16:5
	movq	(%rbp), %rcx
	movb	$-15, (%rcx)
	incq	%rcx
	cmpq	8(%rbp), %rcx
	jae	.LBB0_13
.LBB0_11:
	movq	%rcx, (%rbp)
	.loc	0 16 5 epilogue_begin           # killed.c:16:5
	addq	$40, %rsp
	.cfi_def_cfa_offset 56
	popq	%rbx
	.cfi_def_cfa_offset 48
	popq	%r12
	.cfi_def_cfa_offset 40
	popq	%r13
	.cfi_def_cfa_offset 32
	popq	%r14
	.cfi_def_cfa_offset 24
	popq	%r15
	.cfi_def_cfa_offset 16
	popq	%rbp
	.cfi_def_cfa_offset 8
	retq
.LBB0_12:
	.cfi_def_cfa_offset 96
	.loc	0 0 5                           # killed.c:0:5
	movq	%rsi, %rbx
	movl	%edi, %ebp
	callq	provscope_refill_1.stub
.Ltmp8:
	movl	%ebp, %edi
	movq	%rbx, %rsi
	movq	%fs:provscope.slot.1@TPOFF, %rbp
	movq	(%rbp), %rax
	jmp	.LBB0_1
.LBB0_13:
	.loc	0 16 5                          # killed.c:16:5
	movq	%rcx, (%rbp)
	movl	%eax, %ebx
	callq	provscope_refill_1.stub
.Ltmp9:
	.loc	0 0 5                           # killed.c:0:5
	movl	%ebx, %eax
	.loc	0 16 5                          # killed.c:16:5
	movq	(%rbp), %rcx
	jmp	.LBB0_11
.Ltmp10:
.Lfunc_end0:
	.size	main, .Lfunc_end0-main
	.cfi_endproc
                                        # -- End function
	.section	.text.unlikely.provscope_register_1.stub,"axG",@progbits,provscope_register_1.stub,comdat
	.hidden	provscope_register_1.stub       # -- Begin function provscope_register_1.stub
	.weak	provscope_register_1.stub
	.p2align	4, 0x90
	.type	provscope_register_1.stub,@function
provscope_register_1.stub:              # @provscope_register_1.stub
.Lfunc_begin1:
	.cfi_startproc
# %bb.0:
	cmpq	$0, provscope_register_1@GOTPCREL(%rip)
	jne	provscope_register_1@PLT        # TAILCALL
# %bb.1:                                # %common.ret
	retq
.Lfunc_end1:
	.size	provscope_register_1.stub, .Lfunc_end1-provscope_register_1.stub
	.cfi_endproc
                                        # -- End function
	.text
	.p2align	4, 0x90                         # -- Begin function provscope.register
	.type	provscope.register,@function
provscope.register:                     # @provscope.register
.Lfunc_begin2:
	.cfi_startproc
# %bb.0:
	leaq	.Lprovscope.map(%rip), %rdi
	movl	$231, %esi
	jmp	provscope_register_1.stub       # TAILCALL
.Lfunc_end2:
	.size	provscope.register, .Lfunc_end2-provscope.register
	.cfi_endproc
                                        # -- End function
	.section	.text.unlikely.provscope_refill_1.stub,"axG",@progbits,provscope_refill_1.stub,comdat
	.hidden	provscope_refill_1.stub         # -- Begin function provscope_refill_1.stub
	.weak	provscope_refill_1.stub
	.p2align	4, 0x90
	.type	provscope_refill_1.stub,@function
provscope_refill_1.stub:                # @provscope_refill_1.stub
.Lfunc_begin3:
	.cfi_startproc
# %bb.0:
	cmpq	$0, provscope_refill_1@GOTPCREL(%rip)
	je	.LBB3_3
# %bb.1:
	pushq	%rax
	.cfi_def_cfa_offset 16
	callq	provscope_refill_1@PLT
	addq	$8, %rsp
	.cfi_def_cfa_offset 8
	movq	%rax, %fs:provscope.slot.1@TPOFF
	retq
.LBB3_3:
	movq	%fs:0, %rcx
	leaq	provscope.spare.1@TPOFF+24(%rcx), %rax
	movq	%rax, %fs:provscope.spare.1@TPOFF
	leaq	provscope.spare.1@TPOFF(%rcx), %rax
	leaq	provscope.spare.1@TPOFF+1048(%rcx), %rcx
	movq	%rcx, %fs:provscope.spare.1@TPOFF+8
	movq	%rax, %fs:provscope.slot.1@TPOFF
	retq
.Lfunc_end3:
	.size	provscope_refill_1.stub, .Lfunc_end3-provscope_refill_1.stub
	.cfi_endproc
                                        # -- End function
	.type	.Lprovscope.full,@object        # @provscope.full
	.section	.rodata,"a",@progbits
	.p2align	4, 0x0
.Lprovscope.full:
	.zero	24
	.size	.Lprovscope.full, 24

	.hidden	provscope.slot.1                # @provscope.slot.1
	.type	provscope.slot.1,@object
	.section	.tdata.provscope.slot.1,"awTG",@progbits,provscope.slot.1,comdat
	.weak	provscope.slot.1
	.p2align	3, 0x0
provscope.slot.1:
	.quad	.Lprovscope.full
	.size	provscope.slot.1, 8

	.type	.Lprovscope.map,@object         # @provscope.map
	.section	.rodata,"a",@progbits
	.p2align	4, 0x0
.Lprovscope.map:
	.asciz	"\001\bkilled.c\024/mnt/killed/killed.c\001N\210\274\215\276\374V\017\310y{|\b\001\260\217\001\004main\000\000\006\000\b\000\003\000\t\005\000\n\005\000\013\016\001\001\bMPI_Init\000\t\005\000\001\000\013\n\000\000\001\000\013\031\000\001\002\002\007\000\013\005\000\000\001\000\f\r\000\001\002\003\005\000\f\027\000\000\001\000\f\032\000\001\002\004\005\000\f\r\000\000\001\000\r\r\001\001\005raise\000\r\r\000\005\000\r\r\000\000\002\000\016\t\000\017\005\001\001\rMPI_Allreduce\000\016\t\000\006\000\017\005\000\000\001\000\013*\000\000\001\000\013\005\000\000\001\000\020\f\001\001\fMPI_Finalize\000\020\f\002\000\020\005\000\001\001\007"
	.size	.Lprovscope.map, 231

	.section	.init_array.1,"aw",@init_array
	.p2align	3, 0x0
	.quad	provscope.register
	.hidden	provscope.spare.1               # @provscope.spare.1
	.type	provscope.spare.1,@object
	.section	.tbss.provscope.spare.1,"awTG",@nobits,provscope.spare.1,comdat
	.weak	provscope.spare.1
	.p2align	4, 0x0
provscope.spare.1:
	.zero	2136
	.size	provscope.spare.1, 2136

	.section	.debug_abbrev,"",@progbits
	.byte	1                               # Abbreviation Code
	.byte	17                              # DW_TAG_compile_unit
	.byte	0                               # DW_CHILDREN_no
	.byte	37                              # DW_AT_producer
	.byte	37                              # DW_FORM_strx1
	.byte	19                              # DW_AT_language
	.byte	5                               # DW_FORM_data2
	.byte	3                               # DW_AT_name
	.byte	37                              # DW_FORM_strx1
	.byte	114                             # DW_AT_str_offsets_base
	.byte	23                              # DW_FORM_sec_offset
	.byte	16                              # DW_AT_stmt_list
	.byte	23                              # DW_FORM_sec_offset
	.byte	27                              # DW_AT_comp_dir
	.byte	37                              # DW_FORM_strx1
	.byte	17                              # DW_AT_low_pc
	.byte	27                              # DW_FORM_addrx
	.byte	18                              # DW_AT_high_pc
	.byte	6                               # DW_FORM_data4
	.byte	115                             # DW_AT_addr_base
	.byte	23                              # DW_FORM_sec_offset
	.byte	0                               # EOM(1)
	.byte	0                               # EOM(2)
	.byte	0                               # EOM(3)
	.section	.debug_info,"",@progbits
.Lcu_begin0:
	.long	.Ldebug_info_end0-.Ldebug_info_start0 # Length of Unit
.Ldebug_info_start0:
	.short	5                               # DWARF version number
	.byte	1                               # DWARF Unit Type
	.byte	8                               # Address Size (in bytes)
	.long	.debug_abbrev                   # Offset Into Abbrev. Section
	.byte	1                               # Abbrev [1] 0xc:0x17 DW_TAG_compile_unit
	.byte	0                               # DW_AT_producer
	.short	29                              # DW_AT_language
	.byte	1                               # DW_AT_name
	.long	.Lstr_offsets_base0             # DW_AT_str_offsets_base
	.long	.Lline_table_start0             # DW_AT_stmt_list
	.byte	2                               # DW_AT_comp_dir
	.byte	0                               # DW_AT_low_pc
	.long	.Lfunc_end0-.Lfunc_begin0       # DW_AT_high_pc
	.long	.Laddr_table_base0              # DW_AT_addr_base
.Ldebug_info_end0:
	.section	.debug_str_offsets,"",@progbits
	.long	16                              # Length of String Offsets Set
	.short	5
	.short	0
.Lstr_offsets_base0:
	.section	.debug_str,"MS",@progbits,1
.Linfo_string0:
	.asciz	"Debian clang version 19.1.7 (3~deb12u1)" # string offset=0
.Linfo_string1:
	.asciz	"killed.c"                      # string offset=40
.Linfo_string2:
	.asciz	"/mnt/killed"                   # string offset=49
	.section	.debug_str_offsets,"",@progbits
	.long	.Linfo_string0
	.long	.Linfo_string1
	.long	.Linfo_string2
	.section	.debug_addr,"",@progbits
	.long	.Ldebug_addr_end0-.Ldebug_addr_start0 # Length of contribution
.Ldebug_addr_start0:
	.short	5                               # DWARF version number
	.byte	8                               # Address size
	.byte	0                               # Segment selector size
.Laddr_table_base0:
	.quad	.Lfunc_begin0
.Ldebug_addr_end0:
	.weak	provscope_register_1
	.weak	provscope_refill_1
	.ident	"Debian clang version 19.1.7 (3~deb12u1)"
	.section	".note.GNU-stack","",@progbits
	.section	.debug_line,"",@progbits
.Lline_table_start0:
